// Vectors aligned only to their components, and stores to some components.
#version 460
#extension GL_EXT_scalar_block_layout : require

layout(local_size_x = 32) in;
struct Vertex { uvec3 position; uvec2 uv; uvec4 bones; };
layout(scalar, binding = 0) buffer Vertices { Vertex vertices[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vertices[i].position.zx += vertices[i].uv;
    vertices[i].bones.wy = vertices[i].position.xy;
    vertices[i].bones[i & 2] = i;
}
