// Several sets, with gaps among the sets and among the bindings.
#version 460

layout(local_size_x = 64) in;
layout(set = 0, binding = 3) uniform Frame { uvec4 frame; };
layout(set = 1, binding = 0) readonly buffer Left { uint left[]; };
layout(set = 1, binding = 3) readonly buffer Right { uint right[]; };
layout(set = 3, binding = 0) writeonly buffer Results { uint results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    results[i] = left[i] * frame[i & 3] - right[i % right.length()];
}
