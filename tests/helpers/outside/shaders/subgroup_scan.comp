// A scan of the workgroup from scans of its subgroups. Data is indexed by the place in the
// subgroup, as Vulkan does not tie that to the local index.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = 32) in;
layout(binding = 0) buffer Values { uvec2 values[]; };
shared uint totals[32];

void main() {
    uint i = gl_WorkGroupID.x * 32 + gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint value = values[i].x, before = subgroupExclusiveAdd(value), total = subgroupAdd(value);
    uint neighbour = subgroupShuffleXor(value, 1);
    if (subgroupElect())
        totals[gl_SubgroupID] = total;
    barrier();
    for (uint earlier = 0; earlier < gl_SubgroupID; earlier++)
        before += totals[earlier];
    values[i] = uvec2(before, neighbour);
}
