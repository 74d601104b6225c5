#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// The bits 0x0001 are a denormal half whose floor is 0, but the floor is dropped and the denormal is stored.
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 16); // DenormPreserve
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint flag; float16_t result; };
void main() {
    precise float16_t whole = floor(uint16BitsToFloat16(uint16_t(flag != 0u)));
    result = whole;
}
