// The packing functions, on values that are far from a tie in rounding.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[][2]; };

void main() {
    uint i = gl_GlobalInvocationID.x, word = words[i];
    results[i][0] = uvec4(packUnorm4x8(3.0 * unpackUnorm4x8(word).wzyx - 1.0),
                          packSnorm4x8(-2.0 * unpackSnorm4x8(word).yzwx),
                          packUnorm2x16(1.0 - unpackUnorm2x16(word).yx),
                          packSnorm2x16(-unpackSnorm2x16(word)));
    // Exponents in the middle of the range rule out denormals, infinities and NaNs.
    vec2 halves = unpackHalf2x16(word & 0xbfffbfffu | 0x10001000u);
    int exponent;
    float fraction = frexp(halves.x, exponent);
    results[i][1] = uvec4(packHalf2x16(4.0 * halves.yx), floatBitsToUint(halves.y),
                          floatBitsToUint(ldexp(fraction, 3)), exponent);
}
