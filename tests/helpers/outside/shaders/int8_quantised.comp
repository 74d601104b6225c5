// Bytes in buffers, in arithmetic and in conversions. Neighbours write bytes of one word.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Weights { i8vec4 weights[]; };
layout(binding = 1) buffer Activations { uint8_t activations[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    i8vec4 w = weights[i];
    uint8_t activation = activations[i];
    ivec4 products = ivec4(w) * int(activation);
    int8_t wrapped = w.x * w.y + (w.z >> 2) - max(w.w, int8_t(-3));
    int requantised = clamp((products.x + products.y + products.z + products.w) >> 7, -128, 127);
    activations[i] = uint8_t(requantised) ^ uint8_t(wrapped) + activation / uint8_t(7);
}
