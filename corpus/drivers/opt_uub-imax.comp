#version 450
// pass: opt_uub
// fails in: turnip
// verdict: miscompile
// The result is always 100, but the maximum is folded to word & 7.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint word; int result; };
void main() { result = max(int(word & 7u), 100); }
