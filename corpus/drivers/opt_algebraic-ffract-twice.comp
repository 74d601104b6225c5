#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// For a tiny negative value the first difference rounds to 1 and the second is 0, but both become ffract, the second is dropped, and the result is 1.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32); // RoundingModeRTE
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { float value; float result; };
void main() {
    float x = value;
    precise float once = x - floor(x);
    precise float twice = once - floor(once);
    result = twice;
}
