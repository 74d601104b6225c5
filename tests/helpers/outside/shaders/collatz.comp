// A loop whose length differs between invocations, with a break and a continue.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) writeonly buffer Results { uvec2 results[]; };

void main() {
    uint n = starts[gl_GlobalInvocationID.x] + 1, peak = n, steps = 0;
    for (; steps < 60; steps++) {
        if (n == 1)
            break;
        if (n % 2 == 0) {
            n /= 2;
            continue;
        }
        n = 3 * n + 1;
        peak = max(peak, n);
    }
    results[gl_GlobalInvocationID.x] = uvec2(steps, peak);
}
