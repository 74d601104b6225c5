// Nested structs and arrays with std140's padding, read from a uniform block and stored whole.
#version 460

layout(local_size_x = 16) in;
struct Falloff { uint steps[3]; uvec2 range; };
struct Light { uvec3 colour; uint kind; Falloff falloff; uint flags; };
layout(std140, binding = 0) uniform Scene { uint ambient; Light lights[4]; uvec2 tail; };
layout(std140, binding = 1) writeonly buffer Chosen { Light chosen[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    Light light = lights[i % 4];
    light.colour += ambient;
    light.falloff.steps[i % 3] ^= lights[light.kind % 4].falloff.range[i & 1];
    light.flags += tail.y;
    chosen[i] = light;
}
