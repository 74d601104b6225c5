#version 450
// pass: driver
// fails in: softpipe
// verdict: crash
// The GLSL compiler aborts when it compares the two 64-bit limits of a nested min and max.
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint64_t value; uint64_t result; };
void main() { result = max(min(value, 100ul), 10ul); }
