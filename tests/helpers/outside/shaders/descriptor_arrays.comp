// Arrays of buffers, indexed by a loop and by the workgroup, and of images, by constants.
#version 460

layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Stream { uint values[]; } streams[3];
layout(binding = 1) uniform Gain { uvec4 factor; } gains[2];
layout(binding = 2, r32ui) writeonly uniform uimage2D planes[2];

void main() {
    uint i = gl_LocalInvocationIndex, mixed = 0;
    for (int s = 0; s < 3; s++)
        mixed += streams[s].values[i % streams[s].values.length()] * gains[gl_WorkGroupID.x].factor[s];
    imageStore(planes[0], ivec2(i, gl_WorkGroupID.x), uvec4(mixed));
    imageStore(planes[1], ivec2(31 - i, gl_WorkGroupID.x), uvec4(~mixed));
}
