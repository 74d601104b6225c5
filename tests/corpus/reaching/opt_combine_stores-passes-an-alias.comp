#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_constant_folding,opt_cse,opt_deref,opt_dce,opt_combine_stores
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uvec4 v[2]; uint i; };
void main() { uint k = i & 1u; v[0].x = 1u; v[k].x = 2u; v[0].y = 3u; }
