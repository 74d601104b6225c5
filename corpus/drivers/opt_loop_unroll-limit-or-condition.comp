#version 450
// pass: opt_loop_unroll
// fails in: softpipe
// verdict: miscompile
// The loop is taken to end at i == 2 though goes_on holds: extra 1 gives 3 rounds instead of 5.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint rounds; uint extra; };
void main() {
    bool goes_on = (extra & 1u) != 0u;
    for (int i = 0; i < 5; i++) {
        bool early = i < 2;
        if (early || goes_on)
            rounds++;
        else if (gl_LocalInvocationID.y == 0u) // Always true, which softpipe learns late.
            break;
    }
}
