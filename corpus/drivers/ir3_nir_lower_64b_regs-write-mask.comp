#version 450
// pass: ir3_nir_lower_64b_regs
// fails in: turnip
// verdict: miscompile
// The store to x of an indexed 64-bit vector overwrites y too, so index 0 does not give (9, 2).
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { u64vec2 result; uint index; };
void main() {
    u64vec2 pairs[4] = u64vec2[](u64vec2(1, 2), u64vec2(3, 4), u64vec2(5, 6), u64vec2(7, 8));
    pairs[index & 3u].x = 9ul;
    result = pairs[0];
}
