#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// The precise sum is regrouped as b + floor(a), so for a = 0.0477 and b = -5.5e-15 it gives b and not 0.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32); // RoundingModeRTE
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { float a; float b; float result; };
void main() {
    precise float sum = a + (b - fract(a));
    result = sum;
}
