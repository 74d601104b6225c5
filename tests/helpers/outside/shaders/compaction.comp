// Keeps the odd values, in order. A bit mask in shared memory gives each its place.
#version 460

layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
struct Batch { uint count; uint kept[128]; };
layout(binding = 1) writeonly buffer Batches { Batch batches[]; };
shared uint mask[4];

void main() {
    uint i = gl_LocalInvocationIndex, value = values[gl_GlobalInvocationID.x];
    bool keep = (value & 1) != 0;
    if (i < 4)
        mask[i] = 0;
    barrier();
    if (keep)
        atomicOr(mask[i / 32], 1u << i % 32);
    barrier();
    uint place = bitCount(mask[i / 32] & (1u << i % 32) - 1);
    for (uint word = 0; word < i / 32; word++)
        place += bitCount(mask[word]);
    if (keep)
        batches[gl_WorkGroupID.x].kept[place] = value;
    if (i == 127)
        batches[gl_WorkGroupID.x].count = place + uint(keep);
}
