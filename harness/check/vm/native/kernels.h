/* A kernel is a list of the primitives of `interp/terms.py`, which `programs.py` writes. */
#pragma once

#include "run.h"

struct step {
   uint8_t primitive, bits, operand_bits, detail;
   /* Registers: the operands, their marks, junk, and then the result of each step. */
   uint16_t args[3], padding[3];
   uint64_t constant;
};

struct kernel {
   uint16_t num_operands, num_results, num_value_steps, num_steps, can_mark, takes_junk, padding[2];
   /* The registers of the results follow these, and then those of their marks. */
   struct step steps[];
};

#define EACH_IN_BLOCK(n) for (unsigned n = 0; n < BLOCK_LANES; n++)

/* The key of the kernel that the latest run lacked. */
extern uint32_t wanted_key[MAX_KEY_WORDS];
extern unsigned wanted_length;

double float_of(lane bits, unsigned size);
void add_kernel(const void *program, size_t size);
void run_float_step(const struct step *step, lane *restrict out, const lane *a, const lane *b,
                    const lane *c);
