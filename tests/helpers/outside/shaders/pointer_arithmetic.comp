// A walk along links, with addresses computed as integers.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(local_size_x = 32) in;
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Node { uint next, value; };
layout(push_constant) uniform Heap { uint64_t base; uint nodes; };
layout(binding = 0) writeonly buffer Results { uint results[]; };

Node node_at(uint index) { return Node(base + 8ul * uint64_t(index % nodes)); }

void main() {
    Node node = node_at(gl_GlobalInvocationID.x);
    uint hash = 0;
    for (int hops = 0; hops < 12 && node.value % 8 != 0; hops++) {
        hash = hash * 33 + node.value;
        node = node_at(node.next);
    }
    results[gl_GlobalInvocationID.x] = hash;
}
