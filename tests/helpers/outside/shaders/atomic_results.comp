// The values that atomics return. Each invocation has its own cell, so they are determined.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint first = atomicAdd(cells[i], i);
    uint second = atomicCompSwap(cells[i], first + (i & ~1u), 77);
    uint third = atomicMax(cells[i], 1u << 31);
    results[i] = uvec4(first, second, third, atomicExchange(cells[i], first ^ third));
}
