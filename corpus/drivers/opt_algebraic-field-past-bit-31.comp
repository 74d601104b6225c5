#version 450
// pass: opt_algebraic
// fails in: radv
// verdict: crash
// The shift and the mask become a field of 8 bits at bit 28, on which the analysis of used bits asserts.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int word; uint result; };
void main() {
    int low = (word << 16) >> 16;
    result = (uint(low) >> 28) & 0xffu;
}
