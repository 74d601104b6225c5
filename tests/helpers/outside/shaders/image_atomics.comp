// Points splatted into images, with atomics that commute.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Points { uint points[]; };
layout(binding = 1, r32ui) uniform uimage2D counts;
layout(binding = 2, r32i) uniform iimage2D depths;
layout(binding = 3, r32ui) uniform uimage2D owned;

void main() {
    uint point = points[gl_GlobalInvocationID.x];
    ivec2 at = ivec2(uvec2(point, point >> 8) % uvec2(imageSize(counts)));
    imageAtomicAdd(counts, at, 1u);
    imageAtomicMin(depths, at, int(point));
    ivec2 mine = ivec2(gl_LocalInvocationIndex, gl_WorkGroupID.x);
    uint old = imageAtomicExchange(owned, mine, point);
    imageAtomicCompSwap(owned, mine, point & ~1u, ~old);
}
