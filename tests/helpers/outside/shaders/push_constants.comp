// Push constants of several types, one of them an array indexed by data.
#version 460

layout(local_size_x = 64) in;
layout(push_constant) uniform Parameters {
    uint count;
    float scale;
    ivec2 limits;
    int taps[4];
    bool negate;
};
layout(binding = 0) buffer Samples { int samples[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        int value = int(float(samples[i]) * scale) * taps[samples[i] & 3];
        samples[i] = clamp(negate ? -value : value, limits.x, limits.y);
    }
}
