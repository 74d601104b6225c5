// A sparse matrix in compressed rows: loop bounds and indices come from buffers.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer RowStarts { uint row_starts[]; };
layout(binding = 1) readonly buffer Columns { uint columns[]; };
layout(binding = 2) readonly buffer Entries { int entries[]; };
layout(binding = 3) readonly buffer Vector { int vector[]; };
layout(binding = 4) writeonly buffer Product { int product[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    if (row + 1 >= row_starts.length())
        return;
    int sum = 0;
    for (uint at = row_starts[row]; at < row_starts[row + 1]; at++)
        sum += entries[at] * vector[columns[at]];
    product[row] = sum;
}
