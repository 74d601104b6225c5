#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// The round trip is dropped though its product falls short: word 0x40a00000 gives 0x40a0 instead of 0x409f.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32); // RoundingModeRTE
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int word; uint result; };
void main() {
    precise float unit = float(word >> 16) * (1.0 / 32767.0);
    precise float scaled = min(1.0, max(-1.0, unit)) * 32767.0;
    if (word >= 0)
        result = uint(scaled);
}
