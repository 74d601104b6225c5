// A tree of sums in shared memory.
#version 460

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
shared uint partial[256];

void main() {
    uint i = gl_LocalInvocationIndex, base = gl_WorkGroupID.x * 512;
    partial[i] = values[base + i] + values[base + 256 + i];
    for (uint stride = 128; stride > 0; stride >>= 1) {
        barrier();
        if (i < stride)
            partial[i] += partial[i + stride];
    }
    if (i == 0)
        sums[gl_WorkGroupID.x] = partial[0];
}
