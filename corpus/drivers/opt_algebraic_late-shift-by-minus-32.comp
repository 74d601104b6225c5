#version 450
// pass: opt_algebraic_late
// fails in: softpipe
// verdict: miscompile
// The left shift's count -32 & 63 loses its mask and then the shift is dropped, so 1 rotates to 1 and not to 0x100000000.
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint64_t word; uint64_t result; };
uint64_t rotateRight(uint64_t x, int n) { return (x >> (n & 63)) | (x << (-n & 63)); }
void main() { result = rotateRight(word, 32); }
