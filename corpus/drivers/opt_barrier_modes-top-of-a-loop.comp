#version 450
// pass: opt_barrier_modes
// fails in: softpipe
// verdict: miscompile
// The barrier between the turns loses its buffer mode, so the two invocations race on total.
layout(local_size_x = 2) in;
layout(std430, binding = 0) coherent buffer Data { uint total; };
void main() {
    for (uint turn = 0u; turn < 2u; turn++) {
        memoryBarrierBuffer();
        barrier();
        if (turn == gl_LocalInvocationIndex)
            total += 1u;
    }
}
