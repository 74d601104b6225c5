#version 450
// pass: driver
// fails in: turnip
// verdict: crash
// The back end asserts while it compiles a shader that ends in a loop with no exit.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { uint alive; };
void main() {
    for (;;)
        alive = 1u;
}
