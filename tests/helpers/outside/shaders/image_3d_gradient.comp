// Central differences in a volume.
#version 460

layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(binding = 0, r32f) readonly uniform image3D density;
layout(binding = 1, rgba32f) writeonly uniform image3D gradient;

float density_at(ivec3 at) {
    return imageLoad(density, clamp(at, ivec3(0), imageSize(density) - 1)).r;
}

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    vec4 result = vec4(density_at(at));
    for (int axis = 0; axis < 3; axis++) {
        ivec3 along = ivec3(0);
        along[axis] = 1;
        result[axis] = 0.5 * (density_at(at + along) - density_at(at - along));
    }
    imageStore(gradient, at, result);
}
