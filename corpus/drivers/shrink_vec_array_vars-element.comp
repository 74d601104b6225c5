#version 450
// pass: shrink_vec_array_vars
// fails in: radv
// verdict: crash
// Only x is read, so the shared vectors shrink to scalars while the stores still index their components.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { float value; float result; };
shared vec2 points[2];
void main() {
    points[1].x = value;
    points[1].y = 0.0;
    barrier();
    vec2 point = points[1];
    result = point.x;
}
