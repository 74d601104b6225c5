// A switch in a loop, with fall-through, and a private array indexed by data.
#version 460

layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Code { uint code[]; };
layout(binding = 1) writeonly buffer Results { int results[]; };

const uint LENGTH = 24;

void main() {
    int stack[8] = int[](1, 2, 3, 4, 5, 6, 7, 8);
    uint top = 0;
    bool halted = false;
    for (uint pc = 0; pc < LENGTH && !halted; pc++) {
        uint word = code[gl_GlobalInvocationID.x * LENGTH + pc];
        int operand = int(word) >> 20;
        switch (word & 7) {
        case 0:
        case 1:
            top = (top + 1) & 7;
            stack[top] = operand;
            break;
        case 2:
            stack[top] = -stack[top];
            // Falls through, to make a subtraction.
        case 3:
            stack[(top - 1) & 7] += stack[top];
            top = (top - 1) & 7;
            break;
        case 4:
            if (stack[top] < 0)
                continue;
            pc++;
            break;
        case 5:
            halted = operand > 1500;
            break;
        default:
            stack[top] = stack[top] * 31 ^ operand;
        }
        stack[0]++;
    }
    results[gl_GlobalInvocationID.x] = stack[top] + stack[0];
}
