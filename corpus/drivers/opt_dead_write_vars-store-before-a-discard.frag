#version 450
// pass: opt_dead_write_vars
// fails in: radv, softpipe
// verdict: miscompile
// The first store is dropped for the second, which a discarded fragment never makes.
layout(binding = 0, std430) buffer Log { uint state; };
layout(location = 0) out vec4 colour;

void main() {
    state = 1u;
    if (gl_FragCoord.x < 2.0)
        discard;
    state = 2u;
    colour = vec4(1.0);
}
