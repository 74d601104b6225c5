// Invocations pass values to each other through a coherent buffer.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Cells { uint cells[]; };

void main() {
    uint base = gl_WorkGroupID.x * 64, i = gl_LocalInvocationIndex;
    for (uint turn = 1; turn <= 3; turn++) {
        uint taken = cells[base + (i * 5 + turn) % 64];
        memoryBarrierBuffer();
        barrier();
        cells[base + i] += taken >> turn;
        memoryBarrierBuffer();
        barrier();
    }
}
