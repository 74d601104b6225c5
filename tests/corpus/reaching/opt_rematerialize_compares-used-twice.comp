#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_dce,opt_rematerialize_compares
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint a; uint b; };
void main() {
    bool less = a < b;
    if (a > 3u)
        b = uint(mix(a == 9u, less, less));
}
