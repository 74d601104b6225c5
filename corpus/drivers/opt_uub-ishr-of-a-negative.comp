#version 450
// pass: opt_uub
// fails in: turnip
// verdict: miscompile
// For an odd word the mask is all ones, so the result is 0, but the comparison is folded and gives 1.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int word; uint result; };
void main() {
    uint mask = uint((word << 31) >> 31);
    result = uint(mask < 0xffffffffu);
}
