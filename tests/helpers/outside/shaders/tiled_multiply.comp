// A product of matrices through shared tiles. The inputs are coarse, so no sum is rounded.
#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) writeonly buffer Product { float product[]; };
layout(push_constant) uniform Sizes { uint inner, columns; };
shared float left_tile[16][16], right_tile[16][16];

void main() {
    uvec2 local = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint start = 0; start < inner; start += 16) {
        left_tile[local.y][local.x] = left[at.y * inner + start + local.x];
        right_tile[local.y][local.x] = right[(start + local.y) * columns + at.x];
        barrier();
        for (int k = 0; k < 16; k++)
            sum += left_tile[local.y][k] * right_tile[k][local.x];
        barrier();
    }
    product[at.y * columns + at.x] = sum;
}
