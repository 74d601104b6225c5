// Functions of no exact accuracy, which are compared with a tolerance.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Surfaces { vec4 surfaces[]; };
layout(binding = 1) writeonly buffer Colours { vec4 colours[]; };

void main() {
    vec4 surface = surfaces[gl_GlobalInvocationID.x];
    vec3 normal = normalize(vec3(surface.xy, 1.5)), light = normalize(vec3(0.3, -0.5, 0.8));
    float diffuse = max(dot(normal, light), 0.0);
    float specular = pow(max(reflect(-light, normal).z, 0.01), 4.0);
    float fog = exp(-0.5 * length(surface.zw));
    colours[gl_GlobalInvocationID.x] = vec4(
        mix(diffuse + specular, 0.4, fog),
        sin(surface.z) * cos(surface.w),
        smoothstep(-0.5, 0.75, surface.x) + log2(2.0 + surface.y),
        sqrt(1.0 + diffuse) / (2.0 + surface.w) + cross(normal, light).x);
}
