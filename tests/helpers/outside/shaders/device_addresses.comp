// Buffers reached through pointers in the push constants.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Vectors { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Totals { uint sum; uint each[]; };
layout(push_constant) uniform Pointers { Vectors source; uint factor; Totals totals; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uvec4 v = source.at[i];
    totals.each[i] = v.x * factor + (v.y ^ v.z);
    atomicAdd(totals.sum, v.w);
}
