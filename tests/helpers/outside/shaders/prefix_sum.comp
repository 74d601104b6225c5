// An inclusive scan over the largest workgroup, between two halves of shared memory.
#version 460

layout(local_size_x = 1024) in;
layout(binding = 0) buffer Values { uint values[]; };
shared uint sums[2][1024];

void main() {
    uint i = gl_LocalInvocationIndex, side = 0;
    sums[0][i] = values[gl_GlobalInvocationID.x];
    for (uint reach = 1; reach < gl_WorkGroupSize.x; reach *= 2) {
        memoryBarrierShared();
        barrier();
        sums[1 - side][i] = sums[side][i] + (i >= reach ? sums[side][i - reach] : 0);
        side = 1 - side;
    }
    values[gl_GlobalInvocationID.x] = sums[side][i];
}
