/* Mesa carves instructions out of slabs, where AddressSanitizer cannot see one being freed. The
 * linker sends those allocations here, and they grow past the size that slabs serve.
 */
#include "bridge.h"

#if HAVE_SANITIZERS
#include <sanitizer/asan_interface.h>

#define LARGER_THAN_A_SLAB_ENTRY 1024

void *__real_gc_alloc_size(gc_ctx *ctx, size_t size, size_t alignment);

void *
__wrap_gc_alloc_size(gc_ctx *ctx, size_t size, size_t alignment)
{
   char *memory = __real_gc_alloc_size(ctx, size + LARGER_THAN_A_SLAB_ENTRY, alignment);
   ASAN_POISON_MEMORY_REGION(memory + size, LARGER_THAN_A_SLAB_ENTRY);
   return memory;
}

void *
__wrap_gc_zalloc_size(gc_ctx *ctx, size_t size, size_t alignment)
{
   return memset(__wrap_gc_alloc_size(ctx, size, alignment), 0, size);
}
#endif
