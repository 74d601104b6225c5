/* Keeps and runs kernels. The VM knows no opcode: it asks for each kernel that it lacks. */
#include "kernels.h"

/* A campaign never stops meeting new kernels. These limits are reached in its first minutes. */
#define TABLE_SIZE (1 << 14)
#define MOST_KERNELS (TABLE_SIZE / 2)
#define MOST_KERNEL_BYTES ((size_t)8 << 20)

static struct entry {
   const struct kernel *kernel;
   const uint32_t *key;
} table[TABLE_SIZE];
static unsigned num_kernels;

uint32_t wanted_key[MAX_KEY_WORDS];
unsigned wanted_length;

/* An entry's key is its length, and then its words. */
static struct entry *
entry_for(const uint32_t *key, unsigned length)
{
   uint64_t hash = length;
   for (unsigned i = 0; i < length; i++)
      hash = (hash + key[i]) * 0x9E3779B97F4A7C15;
   for (hash = scramble(hash);; hash++) {
      struct entry *entry = &table[hash % TABLE_SIZE];
      if (!entry->kernel ||
          (entry->key[0] == length && !memcmp(entry->key + 1, key, length * sizeof(*key))))
         return entry;
   }
}

const struct kernel *
find_kernel(const uint32_t *key, unsigned length)
{
   const struct kernel *kernel = entry_for(key, length)->kernel;
   if (kernel)
      return kernel;
   memcpy(wanted_key, key, (wanted_length = length) * sizeof(*key));
   longjmp(escape, ANSWER_LACKS_KERNEL);
}

/* Under the wanted key. No run is under way, so all may be forgotten. */
void
add_kernel(const void *program, size_t size)
{
   if (++num_kernels > MOST_KERNELS || kernel_store.used > MOST_KERNEL_BYTES) {
      memset(table, 0, sizeof(table));
      release(&kernel_store, 0);
      num_kernels = 1;
   }
   uint32_t *key = NEW(&kernel_store, uint32_t, 1 + wanted_length);
   key[0] = wanted_length;
   memcpy(key + 1, wanted_key, wanted_length * sizeof(*key));
   const struct kernel *kernel = copy_of(&kernel_store, program, size);
   *entry_for(wanted_key, wanted_length) = (struct entry){ kernel, key };
}

bool
takes_junk(const struct kernel *kernel)
{
   return kernel->takes_junk;
}

#define LANES(primitive, result) \
   case PRIMITIVE_##primitive:   \
      EACH_IN_BLOCK(n)           \
         out[n] = (result);      \
      break

/* Idle lanes hold anything, so no operand may trap. */
static inline void
run_step(const struct step *step, lane *restrict out, const lane *a, const lane *b, const lane *c)
{
   const lane all = ones(step->bits), constant = step->constant;
   const lane sign = (lane)1 << ((step->operand_bits - 1) & 63);
   switch (step->primitive) {
      LANES(CONST, constant);
      LANES(ADD, (a[n] + b[n]) & all);
      LANES(SUB, (a[n] - b[n]) & all);
      LANES(MUL, a[n] * b[n] & all);
      LANES(AND, a[n] & b[n]);
      LANES(OR, a[n] | b[n]);
      LANES(XOR, a[n] ^ b[n]);
      LANES(NOT, a[n] ^ all);
      LANES(UMULH, (unsigned __int128)a[n] * b[n] >> 64);
      LANES(UDIV, b[n] ? a[n] / b[n] : 0);
      LANES(UREM, b[n] ? a[n] % b[n] : 0);
      LANES(SHL, a[n] << (b[n] & 63) & all);
      LANES(LSHR, a[n] >> (b[n] & 63));
      LANES(ASHR, (((a[n] ^ sign) >> (b[n] & 63)) - (sign >> (b[n] & 63))) & all);
      LANES(EQ, a[n] == b[n]);
      LANES(ULT, a[n] < b[n]);
      LANES(SLT, (a[n] ^ sign) < (b[n] ^ sign));
      LANES(SELECT, c[n] ^ ((b[n] ^ c[n]) & -a[n]));
      LANES(ZEXT, a[n]);
      LANES(SEXT, ((a[n] ^ sign) - sign) & all);
      LANES(TRUNC, a[n] & all);
      LANES(POPCOUNT, __builtin_popcountll(a[n]));
      LANES(CLZ, a[n] ? __builtin_clzll(a[n]) - (64 - step->bits) : step->bits);
   default:
      run_float_step(step, out, a, b, c);
   }
}

unsigned
run_kernel(const struct run *run, const struct kernel *kernel, const struct operands *operands,
           unsigned room, lane *bits, lane *marks, bool *is_marked)
{
   unsigned count = kernel->num_operands, first_step = 2 * count + 1;
   if (operands->count != count || kernel->num_results > room)
      decline("an instruction that does not fit its opcode");
   bool with_marks = run->is_source && (kernel->can_mark || operands->is_marked);
   unsigned num_steps = with_marks ? kernel->num_steps : kernel->num_value_steps;
   const uint16_t *results = (const uint16_t *)(kernel->steps + kernel->num_steps);
   size_t used = scratch.used;
   lane *rows = NEW(&scratch, lane, num_steps * BLOCK_LANES), seen = 0;
   const lane *registers[first_step + num_steps];
   for (size_t at = 0; at < run->stride; at += BLOCK_LANES) {
      for (unsigned i = 0; i < count; i++) {
         registers[i] = operands->bits[i] + at;
         registers[count + i] = with_marks ? operands->marks[i] + at : NULL;
      }
      registers[2 * count] = operands->junk ? operands->junk + at : NULL;
      for (unsigned i = 0; i < num_steps; i++) {
         const uint16_t *args = kernel->steps[i].args;
         run_step(&kernel->steps[i], rows + i * BLOCK_LANES, registers[args[0]], registers[args[1]],
                  registers[args[2]]);
         registers[first_step + i] = rows + i * BLOCK_LANES;
      }
      for (unsigned i = 0; i < kernel->num_results; i++) {
         memcpy(bits + i * run->stride + at, registers[results[i]], BLOCK_LANES * sizeof(lane));
         if (with_marks) {
            const lane *row = registers[results[kernel->num_results + i]];
            EACH_IN_BLOCK(n)
               seen |= marks[i * run->stride + at + n] = row[n];
         }
      }
   }
   release(&scratch, used);
   *is_marked = seen != 0;
   return kernel->num_results;
}
