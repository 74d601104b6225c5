#version 450
// passes: lower_vars_to_ssa,opt_copy_prop,opt_uub
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint word; uint result; };
void main() { result = uint(uint16_t(int16_t(word) >> 4) < 0x1000us); }
