// Booleans in shared memory, and barriers inside a function.
#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) buffer Boards { bool boards[][16][16]; };
shared bool board[16][16];

bool advance(ivec2 at, bool alive) {
    board[at.y][at.x] = alive;
    barrier();
    int neighbours = -int(alive);
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            neighbours += int(board[(at.y + dy) & 15][(at.x + dx) & 15]);
    barrier();
    return neighbours == 3 || (alive && neighbours == 2);
}

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID.xy);
    bool alive = boards[gl_WorkGroupID.x][at.y][at.x];
    for (int generation = 0; generation < 3; generation++)
        alive = advance(at, alive);
    boards[gl_WorkGroupID.x][at.y][at.x] = alive;
}
