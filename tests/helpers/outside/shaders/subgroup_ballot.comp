// Counts by ballot, and votes whose outcome is the same for any size of subgroup.
#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require

layout(local_size_x = 32) in;
layout(binding = 0) buffer Values { uint values[]; };
layout(binding = 1) buffer Counts { uint counts[]; };

void main() {
    uint value = values[gl_GlobalInvocationID.x], group = gl_WorkGroupID.x;
    bool visible = value % 5 < 2;
    uvec4 ballot = subgroupBallot(visible);
    if (subgroupElect())
        atomicAdd(counts[group], subgroupBallotBitCount(ballot));
    bvec4 votes = bvec4(subgroupBallotBitExtract(ballot, gl_SubgroupInvocationID), subgroupAll(group == 1),
                        subgroupAny(visible) && visible, subgroupAllEqual(group));
    uvec4 bits = uvec4(votes) << uvec4(0, 1, 2, 3);
    values[gl_GlobalInvocationID.x] = bits.x | bits.y | bits.z | bits.w | subgroupBroadcastFirst(group) << 4;
}
