#version 450
// pass: to_tgsi_lower_64bit_to_vec2
// fails in: softpipe
// verdict: miscompile
// The load of z is 16 bytes further on than that of x and y, but claims the same alignment offset.
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { u64vec3 source; uint64_t result; };
void main() {
    u64vec3 v = source;
    result = v.x + v.y + v.z;
}
