// Both orders of matrices, whole, by column and by element. Nothing is rounded.
#version 460

layout(local_size_x = 16) in;
struct Pair { mat3x2 wide; mat2x3 tall; };
layout(std430, row_major, binding = 0) buffer Rows { Pair pairs[]; };
layout(std430, column_major, binding = 1) writeonly buffer Columns { mat3 products[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    Pair pair = pairs[i];
    products[i] = pair.tall * pair.wide + outerProduct(pair.tall[0], pair.tall[1]);
    pairs[i].wide = matrixCompMult(transpose(pair.tall), pair.wide);
    pairs[i].tall[i & 1] = pair.tall[1].zxy;
    pairs[i].wide[i % 3][1] = determinant(pair.wide * pair.tall);
}
