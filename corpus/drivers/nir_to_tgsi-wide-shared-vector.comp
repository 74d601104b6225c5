#version 450
// pass: driver
// fails in: softpipe
// verdict: crash
// A shared dvec4 is not split in two, and the translation to TGSI asserts on it.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { double value; double result; };
shared dvec4 staged;
void main() {
    staged = dvec4(value);
    barrier();
    result = staged.z;
}
