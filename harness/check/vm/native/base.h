/* What every part of the VM uses: memory that is released in bulk, and a way to give up.
 *
 * The VM holds one source at a time, in static state, and is not for threads.
 */
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define EACH_BYTE 0x0101010101010101ull

struct arena {
   char *base;
   size_t used, touched;
};

/* For the source and its runs, for one judgement, for one instruction, and for kernels. */
extern struct arena kept, work, scratch, kernel_store;

void *take(struct arena *arena, size_t size);
/* Releases all that was taken since `arena->used` was `used`. */
void release(struct arena *arena, size_t used);
void trim(struct arena *arena);

#define NEW(arena, type, count) ((type *)take(arena, sizeof(type) * (size_t)(count)))
#define ZEROED(arena, type, count) ((type *)take_zeroed(arena, sizeof(type) * (size_t)(count)))

static inline void *
take_zeroed(struct arena *arena, size_t size)
{
   return memset(take(arena, size), 0, size);
}

static inline void *
copy_of(struct arena *arena, const void *bytes, size_t size)
{
   return memcpy(take(arena, size), bytes, size);
}

extern jmp_buf escape;
extern const char *decline_reason;

/* Leaves the judgement to the Python interpreter. */
_Noreturn void decline(const char *reason);

static inline uint64_t
ones(unsigned bits)
{
   return bits >= 64 ? UINT64_MAX : (1ull << bits) - 1;
}

static inline int64_t
sign_extended(uint64_t value, unsigned bits)
{
   return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline uint64_t
scramble(uint64_t seed)
{
   seed = (seed ^ seed >> 31) * 0x9E3779B97F4A7C15;
   return seed ^ seed >> 29;
}

static inline int64_t
round_up(int64_t value, int64_t multiple)
{
   return (value + multiple - 1) / multiple * multiple;
}
