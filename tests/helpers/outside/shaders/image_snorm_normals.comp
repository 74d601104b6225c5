// Signed normalised texels, changed in place. The store clamps the tripled channel.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8_snorm) uniform image2D normals;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 normal = imageLoad(normals, at);
    imageStore(normals, at, vec4(normal.y, -normal.x, abs(normal.z), 3.0 * normal.w));
}
