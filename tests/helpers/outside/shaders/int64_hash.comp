// 64-bit products, shifts, divisions, comparisons and atomics.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer States { uint64_t states[]; };
layout(binding = 1) buffer Totals { uint64_t sum; int64_t smallest; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint64_t state = states[i];
    for (int turn = 0; turn < 3; turn++)
        state = (state ^ state >> 29) * 0xd1b54a32d192ed03ul + (uint64_t(i) << i % 64);
    int64_t quotient = int64_t(state) / (int64_t(i) + 3);
    uint64_t swapped = packUint2x32(unpackUint2x32(state).yx);
    states[i] = quotient < 0 ? swapped % 1000000000039ul : uint64_t(-quotient >> 7);
    atomicAdd(sum, state);
    atomicMin(smallest, quotient);
}
