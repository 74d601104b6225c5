#version 450
// pass: split_64bit_vec3_and_vec4
// fails in: softpipe
// verdict: crash
// The pass asserts on a dvec4 that is a member of a struct in a local array.
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Data { dvec4 value; dvec4 result; uint index; };
struct Body { dvec4 position; };
void main() {
    Body bodies[2];
    bodies[0].position = value;
    bodies[1].position = -value;
    result = bodies[index & 1u].position;
}
