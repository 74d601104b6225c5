/* The oracles. Each says only whether a target passes: the interpreter says why one does not. */
#pragma once

#include "run.h"

enum severity { SAME, SUSPECT, WRONG };

/* One input's external memory. `only`, if given, says which of its bytes count. */
struct comparison {
   const uint8_t *source, *marks, *details, *target, *only;
};

enum severity compare_bytes(struct comparison, size_t size);
enum severity severity_of(const struct run *source, const struct run *target, size_t input);
bool stores_something_defined(const struct run *source);

struct ordering;
struct ordering *start_ordering(struct arena *, const struct inputs *, enum policy, uint64_t fuel,
                                bool may_differ);
enum answer judge_ordering(const struct ordering *, const struct shader *after);

bool plainly_keeps_order(const struct shader *before, const struct shader *after,
                         const struct run *source, enum barrier_rule);

bool adds_promises(const struct inputs *, const struct tally *before, const struct tally *after);
bool keeps_qualifiers(const struct inputs *, const struct tally *before, const struct tally *after);

bool keeps_obligations(const struct shader *before, const struct shader *after,
                       const struct run *source);
