#version 450
// pass: lower_var_copies
// fails in: softpipe
// verdict: miscompile
// The copy becomes a load and a store, and the store is marked readonly, as the source is.
layout(local_size_x = 1) in;
layout(std430, binding = 0) readonly buffer In { uint source; };
layout(std430, binding = 1) buffer Out { uint result; };
void main() { result = source; }
