#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_uub
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint word; int result; };
void main() { result = max(int(word & 7u), 100); }
