// Packed normalised channels of two widths.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgb10_a2) uniform image2D picture;
layout(binding = 1) writeonly buffer Levels { uvec4 levels[]; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 texel = imageLoad(picture, at);
    levels[at.y * imageSize(picture).x + at.x] = uvec4(texel * vec4(1023, 1023, 1023, 3) + 0.5);
    imageStore(picture, at, vec4(texel.brg, 1.0 - texel.a));
}
