// Atomics in shared memory, merged into a buffer, in a loop that strides over the grid.
#version 460

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Pixels { uint pixels[]; };
layout(binding = 1) buffer Bins { uint bins[64]; };
shared uint local_bins[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i < 64)
        local_bins[i] = 0;
    barrier();
    for (uint at = gl_GlobalInvocationID.x; at < pixels.length(); at += gl_NumWorkGroups.x * 256)
        for (int channel = 0; channel < 3; channel++)
            atomicAdd(local_bins[bitfieldExtract(pixels[at], 8 * channel + 2, 6)], 1);
    barrier();
    if (i < 64)
        atomicAdd(bins[i], local_bins[i]);
}
