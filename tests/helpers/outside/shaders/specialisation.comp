// Constants that set the workgroup's size, an array's length and a branch. One keeps its default.
#version 460

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int RADIUS = 1;
layout(constant_id = 2) const bool REVERSED = false;
layout(constant_id = 5) const float WEIGHT = 1.0;
layout(constant_id = 7) const uint BIAS = 9;
const int TAPS = 2 * RADIUS + 1;
layout(binding = 0) buffer Values { uint values[]; };
shared uint tile[gl_WorkGroupSize.x];

void main() {
    uint i = gl_LocalInvocationIndex, window[TAPS], sum = BIAS;
    tile[i] = values[gl_GlobalInvocationID.x];
    barrier();
    for (int tap = 0; tap < TAPS; tap++)
        window[tap] = tile[(i + tap) % gl_WorkGroupSize.x];
    for (int tap = 0; tap < TAPS; tap++)
        sum = 2 * sum + window[REVERSED ? TAPS - 1 - tap : tap];
    values[gl_GlobalInvocationID.x] = uint(float(sum) * WEIGHT);
}
