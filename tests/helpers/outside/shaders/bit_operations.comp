// Bit fields, counts, and arithmetic with carries.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Operands { uvec2 operands[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[][4]; };

void main() {
    uint i = gl_GlobalInvocationID.x, a = operands[i].x, b = operands[i].y;
    int offset = int(i % 17), bits = int(b % 16);
    uint sparse = i % 8 == 0 ? 0 : a >> i % 32 << i % 5;
    results[i][0] = uvec4(bitCount(a), findLSB(sparse), findMSB(sparse), findMSB(-int(sparse)));
    results[i][1] = uvec4(bitfieldExtract(a, offset, bits), bitfieldExtract(int(a), offset, bits),
                          bitfieldInsert(a, b, offset, bits), bitfieldReverse(a));
    uint carry, borrow, high, low;
    uint sum = uaddCarry(a, b, carry), difference = usubBorrow(a, b, borrow);
    results[i][2] = uvec4(sum, carry, difference, borrow);
    int signed_high, signed_low;
    umulExtended(a, b, high, low);
    imulExtended(int(a), int(b), signed_high, signed_low);
    results[i][3] = uvec4(high, low, signed_high, signed_low);
}
