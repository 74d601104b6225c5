#version 450
// pass: opt_loop_unroll
// fails in: radv, turnip
// verdict: miscompile
// The counter wraps to the largest int, which ends the loop after 1 round, but the unrolled loop makes 11.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { int rounds; };
void main() {
    int count = 0;
    for (int i = -2147483647 - 1; i <= 2147483636; i--)
        count++;
    rounds = count;
}
