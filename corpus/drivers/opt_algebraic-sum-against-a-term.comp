#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// The comparison becomes one of the step with 0: count 0x00ff0002 absorbs 0.25, but gives 0 instead of 1.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32); // RoundingModeRTE
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint count; uint more; uint absorbed; };
void main() {
    float sum = float(count);
    precise float next = sum + (more != 0u ? 0.5 : 0.25);
    absorbed = next == sum ? 1u : 0u;
}
