#version 450
// pass: opt_uub
// fails in: turnip
// verdict: miscompile
// The product's bound ignores a wrap, so the comparison is always true: key 3 gives 1 instead of 2.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint key; uint result; };
void main() {
    uint hash = key * 0x9e3779b9u;
    result = hash < 0xc0000000u ? 1u : 2u;
}
