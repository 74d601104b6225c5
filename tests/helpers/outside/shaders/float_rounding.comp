// Float functions whose results are exact on coarse inputs.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { vec4 values[]; };
layout(binding = 1) writeonly buffer Results { vec4 results[][3]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 v = values[i];
    float whole, part = modf(v.w, whole);
    results[i][0] = vec4(floor(v.x), ceil(v.y), trunc(v.z), roundEven(v.w));
    results[i][1] = vec4(fract(v.x), sign(v.y), step(v.z, v.w), clamp(v.x, -1.0, 1.5));
    results[i][2] = vec4(mix(v.xy, v.zw, lessThan(v.yx, v.zw)), fma(v.x, v.y, part), whole + float(int(v.z)));
}
