// Stores through a permutation, and a chain of loads whose length is read from a buffer.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Permutation { uint permutation[]; };
layout(binding = 1) readonly buffer Hops { uint hops[]; };
layout(binding = 2) writeonly buffer Results { uvec2 results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, reached = i;
    for (uint left = hops[i]; left > 0; left--)
        reached = permutation[reached];
    results[permutation[i]] = uvec2(i, reached);
}
