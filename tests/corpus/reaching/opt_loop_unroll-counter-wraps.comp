#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_cse,opt_dce,opt_algebraic,opt_constant_folding,opt_loop,opt_copy_prop,opt_dce,opt_loop_unroll
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int rounds; };
void main() {
    for (int i = -2147483647 - 1; i <= 2147483641; i--)
        rounds++;
}
