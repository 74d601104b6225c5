#version 450
// pass: opt_uub
// fails in: turnip
// verdict: invalid
// The needless mask becomes a move right after the phi of id, and so before another phi.
layout(local_size_x = 4, local_size_y = 4, local_size_z = 2) in;
layout(std430, binding = 0) buffer Data { uint n; uint counts[4]; };
void main() {
    uint before = 0u;
    uvec3 id = gl_LocalInvocationID;
    uint after = 0u;
    if (n > 3u) {
        before = atomicAdd(counts[0], 1u);
        id = gl_NumWorkGroups;
        after = atomicAdd(counts[0], 1u);
    }
    atomicAdd(counts[1], before + (id.x & 0xfffffu) + id.y + id.z + after);
}
