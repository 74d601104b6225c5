#version 450
// pass: driver
// fails in: turnip
// verdict: crash
// The scheduler asserts on a local array that is indexed at run time and read before its first write, though with keep = 0 that value is not used.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint index; uint keep; uint result; };
void main() {
    uint table[4];
    uint i = index & 3u;
    uint old = table[i];
    table[i] = 0u;
    result = keep != 0u ? old : 1u;
}
