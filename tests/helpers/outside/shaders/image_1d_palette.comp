// A 1D image indexed by the texels of a 1D array, and the channels that a format lacks.
#version 460

layout(local_size_x = 32) in;
layout(binding = 0, r32i) readonly uniform iimage1DArray indices;
layout(binding = 1, rg16f) readonly uniform image1D palette;
layout(binding = 2, rgba32f) writeonly uniform image1DArray colours;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    ivec4 index = imageLoad(indices, at);
    vec4 colour = imageLoad(palette, index.r & (imageSize(palette) - 1));
    imageStore(colours, at, colour + vec4(index.gba, imageSize(indices).y));
}
