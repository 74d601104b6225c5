/* Marks each basic block that runs in a traced file, in a map that the parent reads. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

static uint8_t *blocks;

__attribute__((constructor)) static void
open_blocks(void)
{
   const char *path = getenv("NIRFUZZ_BLOCKS");
   int descriptor = path ? open(path, O_RDWR) : -1;
   void *map = mmap(NULL, BLOCK_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
   blocks = map == MAP_FAILED ? NULL : map;
}

void
__sanitizer_cov_trace_pc(void)
{
   /* The program is not relocated, so these are the addresses that its listing shows. */
   if (blocks)
      blocks[(uintptr_t)__builtin_return_address(0) % BLOCK_COUNT] = 1;
}
