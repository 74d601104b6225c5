// Nested loops of all three kinds.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Numbers { uint numbers[]; };
layout(binding = 1) writeonly buffer Results { uvec2 results[]; };

void main() {
    uint n = numbers[gl_GlobalInvocationID.x] + 2, divisors = 1, digit_sum = 0;
    for (uint p = 2; p * p <= n; p++) {
        if (p > 2 && (p & 1) == 0)
            continue;
        uint power = 0;
        while (n % p == 0) {
            n /= p;
            power++;
        }
        divisors *= power + 1;
    }
    if (n > 1)
        divisors *= 2;
    do {
        digit_sum += n % 10;
        n /= 10;
    } while (n != 0);
    results[gl_GlobalInvocationID.x] = uvec2(divisors, digit_sum);
}
