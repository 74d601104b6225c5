// A mip level in half floats. The inputs are coarse, so each mean fits exactly.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba16f) readonly uniform image2D fine;
layout(binding = 1, rgba16f) writeonly uniform image2D coarse;
layout(binding = 2, rg16f) writeonly uniform image2D bounds;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    vec2 range = vec2(1000, -1000);
    for (int corner = 0; corner < 4; corner++) {
        vec4 texel = imageLoad(fine, 2 * at + ivec2(corner & 1, corner >> 1));
        sum += texel;
        range = vec2(min(range.x, texel.a), max(range.y, texel.a));
    }
    imageStore(coarse, at, 0.25 * sum);
    imageStore(bounds, at, range.xyxy);
}
