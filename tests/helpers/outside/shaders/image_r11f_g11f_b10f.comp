// Small unsigned floats, written and read. Every value fits five bits of mantissa.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r11f_g11f_b10f) uniform image2D light;
layout(binding = 1, rgba32f) uniform image2D wide;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 fresh = abs(imageLoad(wide, at));
    imageStore(wide, at, imageLoad(light, at));
    imageStore(light, at, fresh * vec4(1, 16, 0.125, 1));
}
