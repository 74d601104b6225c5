#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_cse,opt_dce,opt_peephole_select(limit=8),opt_loop,opt_algebraic,opt_dead_cf,opt_copy_prop,opt_dce,opt_loop_unroll
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint rounds; uint extra; };
void main() {
    bool goes_on = (extra & 1u) != 0u;
    for (int i = 0; i < 2 || goes_on; i++) {
        if (i >= 5)
            break;
        rounds++;
    }
}
