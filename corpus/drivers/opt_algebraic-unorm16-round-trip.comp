#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: miscompile
// The round trip yields byte 1 and not the upper half: word 0x00050101 gives 1 instead of 5.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint word; uint result; };
void main() {
    precise float unit = float(word >> 16) * (1.0 / 65535.0);
    precise float scaled = unit * 65535.0;
    result = uint(scaled);
}
