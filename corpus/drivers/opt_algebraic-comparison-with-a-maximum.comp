#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// NMin of 0 and a NaN is 0, so the result is 1, but the comparison is made with the NaN itself and gives 0.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32); // SignedZeroInfNanPreserve
spirv_instruction(set = "GLSL.std.450", id = 79) float nmin(float a, float b);
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { float value; uint result; };
void main() { result = uint(nmin(0.0, value) >= 0.0); }
