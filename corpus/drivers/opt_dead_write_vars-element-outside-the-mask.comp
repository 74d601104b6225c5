#version 450
// pass: opt_dead_write_vars
// fails in: radv
// verdict: miscompile
// The second store is trimmed to x, as y already holds the value, and then the first is dropped, so y is never written.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { vec2 pair; float value; };
void main() {
    float v = value;
    pair.y = v;
    pair = vec2(v);
}
