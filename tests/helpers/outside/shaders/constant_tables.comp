// Constant arrays of scalars, vectors and structs, indexed by data, and a private global.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };

struct Move { ivec2 by; uint cost; };
const uint SUBSTITUTION[16] = uint[](7, 12, 1, 9, 15, 4, 10, 2, 0, 13, 6, 11, 3, 8, 14, 5);
const Move MOVES[4] = Move[](Move(ivec2(1, 0), 2), Move(ivec2(-1, 2), 5), Move(ivec2(0, -3), 7), Move(ivec2(4, 4), 11));
const uvec3 MASKS[2][2] = {{uvec3(1, 2, 3), uvec3(5, 8, 13)}, {uvec3(21, 34, 55), uvec3(89, 144, 233)}};
uint spent = 1;

ivec2 take(uint choice) {
    spent += MOVES[choice].cost;
    return MOVES[choice].by;
}

void main() {
    uint word = words[gl_GlobalInvocationID.x], substituted = 0;
    ivec2 place = ivec2(0);
    for (int shift = 0; shift < 32; shift += 4) {
        uint nibble = SUBSTITUTION[word >> shift & 15];
        substituted |= nibble << shift;
        place += take(nibble & 3);
    }
    words[gl_GlobalInvocationID.x] = substituted + spent * MASKS[place.x & 1][place.y & 1][word % 3];
}
