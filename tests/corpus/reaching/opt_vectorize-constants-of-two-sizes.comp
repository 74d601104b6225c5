#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_vectorize
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint a; uint b; };
void main() { uint8_t x = uint8_t(200); uint16_t y = 1000us; a = uint(x); b = uint(y); }
