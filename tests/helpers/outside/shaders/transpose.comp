// A shared tile with a padded row.
#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Source { uint source[32][48]; };
layout(binding = 1) writeonly buffer Transposed { uint transposed[48][32]; };
shared uint tile[16][17];

void main() {
    uvec2 local = gl_LocalInvocationID.xy;
    tile[local.y][local.x] = source[gl_GlobalInvocationID.y][gl_GlobalInvocationID.x];
    barrier();
    uvec2 to = gl_WorkGroupID.yx * 16 + local;
    transposed[to.y][to.x] = tile[local.x][local.y];
}
