#version 450
// pass: opt_uub
// fails in: turnip
// verdict: miscompile
// The division loses its correction for a negative dividend, so -10913 / 21845 gives -1 and not 0.
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int16_t dividend; int16_t quotient; };
void main() { quotient = dividend / 21845s; }
