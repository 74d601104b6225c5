#version 450
// pass: split_64bit_vec3_and_vec4
// fails in: softpipe
// verdict: invalid
// The phi of the dvec4 is split, and the vector that joins its halves is put before another phi.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { dvec2 sum; double weight; uint flag; uint count; };
void main() {
    dvec4 p = dvec4(0.0);
    double w = 1.0;
    if (flag != 0u) {
        atomicAdd(count, 1u);
        p = dvec4(1.0, 2.0, 3.0, 4.0);
        w = 0.0;
    }
    sum = p.xy + p.zw;
    weight = w;
}
