// Barriers in nested loops.
#version 460

layout(local_size_x = 128) in;
layout(binding = 0) buffer Keys { int keys[]; };
shared int tile[128];

void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = keys[gl_GlobalInvocationID.x];
    barrier();
    for (uint run = 2; run <= 128; run <<= 1) {
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint partner = i ^ gap;
            if (partner > i) {
                int a = tile[i], b = tile[partner];
                if ((a > b) == ((i & run) == 0)) {
                    tile[i] = b;
                    tile[partner] = a;
                }
            }
            barrier();
        }
    }
    keys[gl_GlobalInvocationID.x] = tile[i];
}
