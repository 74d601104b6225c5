/* Marks each basic block that runs in a traced file, in a map that the parent reads. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

static uint8_t *blocks;

__attribute__((constructor)) static void
open_blocks(void)
{
   int descriptor = atoi(getenv("NIRFUZZ_BLOCKS"));
   blocks = mmap(NULL, BLOCK_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

void
__sanitizer_cov_trace_pc(void)
{
   /* The program is not relocated, so these are the addresses that its listing shows. */
   blocks[(uintptr_t)__builtin_return_address(0) % BLOCK_COUNT] = 1;
}
