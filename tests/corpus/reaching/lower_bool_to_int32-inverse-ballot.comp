#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,lower_bool_to_int32
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uvec4 mask; uint result; };
void main() { result = uint(subgroupInverseBallot(mask)); }
