// Integer texels, gathered over the layers of an array.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8ui) uniform uimage2DArray layers;

void main() {
    uvec4 running = uvec4(0);
    for (int layer = 0; layer < imageSize(layers).z; layer++) {
        ivec3 at = ivec3(gl_GlobalInvocationID.xy, layer);
        running = (running.gbar + imageLoad(layers, at)) & 0xffu;
        imageStore(layers, at, running);
    }
}
