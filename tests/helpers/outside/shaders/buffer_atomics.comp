// Atomics that commute, from several workgroups.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Totals {
    uint sum, parity, any_bits, all_bits, smallest, largest;
    int most_negative, most_positive;
};

void main() {
    uint value = values[gl_GlobalInvocationID.x];
    atomicAdd(sum, value);
    atomicXor(parity, value);
    atomicOr(any_bits, 1u << value % 23);
    atomicAnd(all_bits, ~(1u << value % 19));
    atomicMin(smallest, value);
    atomicMax(largest, value);
    atomicMin(most_negative, int(value));
    atomicMax(most_positive, int(value));
}
