// 16-bit samples, mixed with saturation and with wrapping.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Stereo { i16vec2 frames[]; };
layout(binding = 1) writeonly buffer Levels { uint16_t levels[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    i16vec2 frame = frames[i];
    int16_t middle = int16_t(clamp(int(frame.x) + int(frame.y), -32768, 32767));
    frames[i] = i16vec2(middle, (frame.x - frame.y) >> 1s);
    u16vec2 halves = unpack16(pack32(u16vec2(frame)) * 3u);
    levels[i] = min(halves.x, halves.y) % 1000us + halves.y * 257us;
}
