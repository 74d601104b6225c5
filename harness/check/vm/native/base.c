#include <sys/mman.h>

#include "shader.h"

/* An arena is one block to the sanitizer, which has to be told where its parts end. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GAP 64
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#define GAP 0
#endif

#define ARENA_BYTES ((size_t)256 << 20)
#define RESIDENT_BYTES ((size_t)4 << 20)
#define ALIGNMENT 32

struct arena kept, work, scratch, kernel_store;
jmp_buf escape;
const char *decline_reason;

void
decline(const char *reason)
{
   decline_reason = reason;
   longjmp(escape, ANSWER_DECLINED);
}

void *
take(struct arena *arena, size_t size)
{
   if (!arena->base) {
      void *base = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (base == MAP_FAILED)
         decline("no address space");
      arena->base = base;
   }
   if (size > ARENA_BYTES || arena->used + size + GAP + ALIGNMENT > ARENA_BYTES)
      decline("a run that needs too much memory");
   char *start = arena->base + arena->used;
   size_t extent = (size + GAP + ALIGNMENT - 1) & -ALIGNMENT;
   arena->used += extent;
   arena->touched = MAX(arena->touched, arena->used);
   ASAN_POISON_MEMORY_REGION(start, extent);
   ASAN_UNPOISON_MEMORY_REGION(start, size);
   return start;
}

void
release(struct arena *arena, size_t used)
{
   if (arena->used > used)
      ASAN_POISON_MEMORY_REGION(arena->base + used, arena->used - used);
   arena->used = used;
}

/* Empties it, and hands back to the system what only an unusual shader needed. */
void
trim(struct arena *arena)
{
   release(arena, 0);
   if (arena->touched > RESIDENT_BYTES) {
      madvise(arena->base + RESIDENT_BYTES, arena->touched - RESIDENT_BYTES, MADV_DONTNEED);
      arena->touched = RESIDENT_BYTES;
   }
}
