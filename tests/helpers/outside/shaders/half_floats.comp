// Arithmetic in half floats. The inputs are coarse, so nothing is rounded.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Colours { f16vec4 colours[]; };
layout(binding = 1) writeonly buffer Wide { float wide[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    f16vec4 colour = colours[i];
    colours[i] = max(colour.wzyx * colour + 0.5hf, f16vec4(-2.0hf));
    wide[i] = float(abs(colour.x) + float16_t(i & 7)) + float(colour.y < colour.z);
}
