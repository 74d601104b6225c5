// Every built-in that places an invocation, in three dimensions.
#version 460

layout(local_size_x = 4, local_size_y = 3, local_size_z = 2) in;
layout(binding = 0) writeonly buffer Results { uvec4 results[]; };

uint digits(uvec3 v) { return v.x | v.y << 8 | v.z << 16; }

void main() {
    uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
    results[(id.z * size.y + id.y) * size.x + id.x] = uvec4(
        digits(gl_LocalInvocationID), digits(gl_WorkGroupID), digits(size), gl_LocalInvocationIndex);
}
