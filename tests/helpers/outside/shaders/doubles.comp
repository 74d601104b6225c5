// Doubles in operations that are correctly rounded, kept apart by `precise`.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) buffer Points { dvec2 points[]; };
layout(binding = 1) writeonly buffer Parts { ivec4 parts[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    dvec2 point = points[i];
    precise double value = 0.0lf;
    for (int power = 4; power > 0; power--)
        value = value * point.x + double(power) * 0.1lf;
    precise double scaled = point.y * 1000.0lf;
    points[i] = dvec2(value, point.x < point.y ? floor(scaled) : abs(point.y));
    parts[i] = ivec4(unpackDouble2x32(point.x), int(scaled), floatBitsToInt(float(abs(trunc(scaled)))));
}
