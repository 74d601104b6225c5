#version 450
// pass: opt_loop_unroll
// fails in: radv, turnip, softpipe
// verdict: crash
// The loop analysis asserts on a counter that is stepped as a float and compared by its bits.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { float sum; };
void main() {
    for (float x = 1.0; floatBitsToInt(x) < floatBitsToInt(4.0); x += 1.0)
        sum += x;
}
