// One atomic for each subgroup, so the totals do not depend on its size.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Totals { uint sum, largest, parity; };

void main() {
    uint value = values[gl_GlobalInvocationID.x];
    uint subgroup_sum = subgroupAdd(value), subgroup_largest = subgroupMax(value);
    if (subgroupElect()) {
        atomicAdd(sum, subgroup_sum);
        atomicMax(largest, subgroup_largest);
    }
    if (value % 3 == 0) {
        uint subgroup_parity = subgroupXor(value);
        if (subgroupElect())
            atomicXor(parity, subgroup_parity);
    }
}
