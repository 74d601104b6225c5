// Matrices in a uniform block. The inputs are coarse, so nothing is rounded.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) uniform Pose { mat4 view; mat4x3 bones[4]; mat3 twist; };
layout(binding = 1) buffer Positions { vec4 positions[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    mat4x3 blended = 0.5 * (bones[i % 4] + bones[i / 4 % 4]);
    vec3 skinned = blended * positions[i];
    positions[i] = view * vec4(skinned + positions[i].xyz * twist, 1);
}
