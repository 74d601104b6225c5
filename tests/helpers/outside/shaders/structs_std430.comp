// Nested structs in a runtime array that follows a header, with vec3 packed against scalars.
#version 460

layout(local_size_x = 32) in;
struct Box { ivec3 low; int material; ivec3 high; };
struct Node { uint tag; Box boxes[2]; ivec2 links[3]; };
layout(std430, binding = 0) buffer Tree { uint salt; Node nodes[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= nodes.length())
        return;
    Box a = nodes[i].boxes[0], b = nodes[i].boxes[1];
    nodes[i].boxes[nodes[i].tag & 1] = Box(min(a.low, b.low), a.material ^ b.material, max(a.high, b.high));
    nodes[i].links[i % 3].y = nodes.length();
    nodes[i].tag += salt;
}
