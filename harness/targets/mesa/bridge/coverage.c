/* In a build with coverage, counts the edges that passes take, in a map that the parent reads. */
#include "bridge.h"

#if HAVE_COVERAGE

extern char __executable_start;
void __gcov_dump(void);

#define UNTRACED __attribute__((no_sanitize_coverage, no_profile_instrument_function))

static uint8_t *edges;
static uintptr_t previous;

UNTRACED void
__sanitizer_cov_trace_pc(void)
{
   if (edges) {
      /* Relative to the program, so that an edge keeps its counter when the bridge restarts. */
      uintptr_t here = (char *)__builtin_return_address(0) - &__executable_start;
      uint8_t *counter = &edges[(here ^ previous) % EDGE_COUNT];
      *counter += *counter < UINT8_MAX;
      previous = here * 0x9e3779b1u >> 13;
   }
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
