/* In a build with coverage, tells the parent which edges the passes take, and which are rare. */
#include "bridge.h"

#if HAVE_COVERAGE

extern char __executable_start;
void __gcov_dump(void);

#define UNTRACED __attribute__((no_sanitize_coverage, no_profile_instrument_function))

static uint8_t *edges;
static uintptr_t previous;

/* Relative to the program, so that a place keeps its counter when the bridge restarts. */
#define CALLER ((uintptr_t)((char *)__builtin_return_address(0) - &__executable_start))

/* A feature is rare until this many cases have met it. */
#define CASES_FOR_A_FEATURE 4

UNTRACED static inline void
meet(uintptr_t key)
{
   struct rarity *rarity = (struct rarity *)&status->rarity;
   struct feature *feature = &rarity->features[key % FEATURE_COUNT];
   if (feature->cases < CASES_FOR_A_FEATURE && rarity->mark && feature->mark != rarity->mark) {
      feature->mark = rarity->mark;
      feature->cases++;
      rarity->rare_count++;
   }
}

UNTRACED void
__sanitizer_cov_trace_pc(void)
{
   if (edges) {
      uintptr_t here = CALLER;
      uint8_t *counter = &edges[(here ^ previous) % EDGE_COUNT];
      *counter += *counter < UINT8_MAX;
      previous = here * 0x9e3779b1u >> 13;
      meet(here);
   }
}

/* A wrong bound shows only where the operands are equal or neighbours, so each of those three is a
 * feature. They take the places of the bytes of the call, which no block has. */
#define COMPARISON(name, type)                                       \
   UNTRACED void __sanitizer_cov_trace_##name(type left, type right) \
   {                                                                 \
      type nearness = left - right + 1;                              \
      if (nearness < 3 && edges)                                     \
         meet(CALLER - nearness);                                    \
   }

COMPARISON(cmp1, uint8_t)
COMPARISON(cmp2, uint16_t)
COMPARISON(cmp4, uint32_t)
COMPARISON(cmp8, uint64_t)
COMPARISON(const_cmp1, uint8_t)
COMPARISON(const_cmp2, uint16_t)
COMPARISON(const_cmp4, uint32_t)
COMPARISON(const_cmp8, uint64_t)

#define FLOAT_COMPARISON(name, type)                                 \
   UNTRACED void __sanitizer_cov_trace_##name(type left, type right) \
   {                                                                 \
      if (left == right && edges)                                    \
         meet(CALLER);                                               \
   }

FLOAT_COMPARISON(cmpf, float)
FLOAT_COMPARISON(cmpd, double)

/* Each case has a block of its own. */
UNTRACED void
__sanitizer_cov_trace_switch(uint64_t value, void *cases)
{
}

UNTRACED void
trace_edges(uint8_t *counters)
{
   edges = counters;
   previous = 0;
}

void
save_line_counts(void)
{
   __gcov_dump();
}

#else

void
trace_edges(uint8_t *counters)
{
}

void
save_line_counts(void)
{
}

#endif
