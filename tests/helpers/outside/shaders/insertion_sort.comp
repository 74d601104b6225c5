// Arrays and structs passed to functions, and copied whole.
#version 460

layout(local_size_x = 32) in;
struct Entry { int key; uint payload; };
layout(binding = 0) buffer Lists { Entry lists[][7]; };

void exchange(inout Entry a, inout Entry b) {
    Entry kept = a;
    a = b;
    b = kept;
}

Entry[7] sorted(Entry list[7]) {
    for (int i = 1; i < list.length(); i++)
        for (int j = i; j > 0 && list[j - 1].key > list[j].key; j--)
            exchange(list[j - 1], list[j]);
    return list;
}

void main() {
    lists[gl_GlobalInvocationID.x] = sorted(lists[gl_GlobalInvocationID.x]);
}
