/* The shapes of the tables that `tables.py` writes for one Mesa tree. */
#pragma once

#include "base.h"
#include "constants.h"

/* From the tree's numbers to ours. */
struct numbering {
   const char *complaint;
   bool is_bit_set;
   unsigned count;
   const struct pair {
      uint32_t mesa, ours;
   } *pairs;
};

struct opcode {
   uint8_t kind, num_inputs, float_flags;
   /* One more than the place of the first unsized operand, or 0. */
   uint8_t sized_by, is_test;
   /* 0 is the instruction's own width. */
   uint8_t widths[16];
};

struct slot {
   enum index index;
   const struct numbering *numbering;
};

/* An intrinsic as the tree has it. */
struct form {
   enum intrinsic_name name;
   enum action action;
   uint32_t mode;
   bool is_eliminable, has_obligations;
   const char *misalignment;
   uint8_t num_srcs, num_slots;
   /* One more than the place of the source in each role, or 0. */
   uint8_t roles[ROLE_COUNT];
   const struct slot *slots;
   /* If so, it has no name, and only its numbers of sources and of slots count. */
   bool is_of_a_stage;
};

struct format {
   bool is_plain;
   unsigned channels, bits;
   uint64_t one;
};

#include "tables.h"
