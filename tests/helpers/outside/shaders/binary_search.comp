// Functions with out and inout parameters, and returns from inside a loop and from main.
#version 460

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Sorted { uint sorted[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };
layout(binding = 2) writeonly buffer Results { ivec2 results[]; };

bool find(uint key, out int place, inout int probes) {
    int low = 0, high = sorted.length();
    while (low < high) {
        place = (low + high) >> 1;
        probes++;
        if (sorted[place] == key)
            return true;
        if (sorted[place] < key)
            low = place + 1;
        else
            high = place;
    }
    place = low;
    return false;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= keys.length())
        return;
    int place, probes = 0;
    bool found = find(keys[i], place, probes) || find(keys[i] + 1, place, probes);
    results[i] = ivec2(found ? place : ~place, probes);
}
