// A box filter with clamped edges. A ninth of a step is never near a tie in rounding.
#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D blurred;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(source);
    if (any(greaterThanEqual(at, size)))
        return;
    vec4 sum = vec4(0);
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += imageLoad(source, clamp(at + ivec2(dx, dy), ivec2(0), size - 1));
    imageStore(blurred, at, sum / 9.0);
}
