/* Loads, stores, copies and atomics, whatever intrinsic asks for them. */
#include "run.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the VM needs a little-endian machine"
#endif

/* The offset of each component in the bit set `components`. */
struct offsets
spaced(int64_t step, uint32_t components)
{
   struct offsets offsets = { 0, NEW(&scratch, int64_t, MAX_WIDTH) };
   for (components &= ones(MAX_WIDTH); components; components &= components - 1)
      offsets.at[offsets.count++] = __builtin_ctz(components) * step;
   return offsets;
}

struct pointer
moved(const struct run *run, struct pointer pointer, int64_t by)
{
   lane *offsets = new_rows(run, 1);
   EACH_LANE(run, n)
      offsets[n] = pointer.offsets[n] + by;
   return (struct pointer){ offsets, pointer.regions };
}

/* Memory has room for a whole word at any position. */
static void
gather(const struct run *run, lane *restrict into, const uint8_t *memory, const int64_t *positions,
       unsigned size)
{
   lane all = ones(8 * size);
   EACH_LANE(run, n) {
      lane word;
      memcpy(&word, memory + positions[n], sizeof(word));
      into[n] = word & all;
   }
}

static void
scatter(const struct run *run, uint8_t *restrict memory, const int64_t *positions, const lane *from,
        unsigned size)
{
   if (size == 4)
      EACH_LANE(run, n)
         memcpy(memory + positions[n], &from[n], 4);
   else if (size == 1)
      EACH_LANE(run, n)
         memory[positions[n]] = from[n];
   else if (size == 2)
      EACH_LANE(run, n)
         memcpy(memory + positions[n], &from[n], 2);
   else
      EACH_LANE(run, n)
         memcpy(memory + positions[n], &from[n], 8);
}

/* As in `interp/marks.py`. */
uint64_t
loose_pattern(unsigned size)
{
   return (MARK_LOOSE * EACH_BYTE | (size * EACH_BYTE + 0x0706050403020100) << EXTENT_SHIFT) &
          ones(8 * size);
}

static void
read_row(const struct run *run, const int64_t *positions, unsigned size, struct value *out,
         size_t at)
{
   gather(run, out->bits + at, run->data, positions, size);
   if (!run->is_source)
      return;
   lane *restrict marks = out->marks + at, pattern = loose_pattern(size), seen = 0;
   gather(run, marks, run->marks, positions, size);
   EACH_LANE(run, n) {
      lane shape = marks[n] & MARK_SHAPE * EACH_BYTE;
      lane taints = (marks[n] & MARK_INEXACT * EACH_BYTE ? MARK_INEXACT : 0) |
                    (marks[n] & MARK_GROUPED * EACH_BYTE ? MARK_GROUPED : 0);
      seen |= marks[n] = (shape == pattern ? MARK_LOOSE : shape != 0) | taints;
   }
   out->is_marked |= seen != 0;
   if (!(seen & MARK_LOOSE))
      return;
   lane *restrict details = new_rows(run, 1);
   gather(run, details, run->details, positions, size);
   EACH_LANE(run, n)
      marks[n] |= marks[n] & MARK_LOOSE ? details[n] << (64 - 8 * size) : 0;
}

/* The shape of each byte of a word whose bits in `mask` are undefined. */
static lane
shapes_by_bit(lane mask)
{
   lane shapes = 0;
   for (unsigned at = 0; at < 64; at += 8) {
      uint8_t byte = mask >> at;
      shapes |= (lane)(byte == 0xFF ? MARK_INDETERMINATE : byte ? MARK_LOOSE : 0) << at;
   }
   return shapes;
}

/* Adds the shapes of loose values to `words`, and writes their details. A radius is rounded up. */
static void
write_details(const struct run *run, const int64_t *positions, unsigned size, const lane *marks,
              lane *words)
{
   const unsigned unused = 64 - 8 * size, dropped = MAX(FLAG_BITS, unused);
   lane *restrict details = new_rows(run, 1), pattern = loose_pattern(size);
   EACH_LANE(run, n) {
      details[n] = ((marks[n] & ~ones(FLAG_BITS)) + ones(dropped)) >> dropped << (dropped - unused);
      if ((marks[n] & (MARK_INDETERMINATE | MARK_LOOSE)) != MARK_LOOSE)
         continue;
      if (marks[n] & MARK_BY_BIT)
         words[n] |= shapes_by_bit(details[n] |= size == 8 ? 0xFF : 0);
      else
         words[n] |= pattern;
   }
   scatter(run, run->details, positions, details, size);
}

static void
write_row(const struct run *run, const int64_t *positions, unsigned size, const struct value *value,
          size_t at)
{
   scatter(run, run->data, positions, value->bits + at, size);
   if (!run->is_source)
      return;
   lane *restrict words = new_rows(run, 1), seen = 0;
   const lane *marks = value->is_marked ? value->marks + at : run->zeros;
   EACH_LANE(run, n) {
      words[n] = (marks[n] & (MARK_INDETERMINATE | MARK_TAINTS)) * EACH_BYTE;
      seen |= marks[n];
   }
   if (seen & MARK_LOOSE)
      write_details(run, positions, size, marks, words);
   scatter(run, run->marks, positions, words, size);
   memset(run->marks + run->sink, 0, 8);
}

/* A target may merge two stores from either side of a page's edge. It then goes by bytes. */
static bool
straddles_pages(const struct run *run, struct pointer pointer, struct offsets offsets,
                unsigned size, const flag *mask)
{
   if (run->is_source || pointer.regions[0] != REGION_GLOBAL)
      return false;
   flag straddles = 0;
   for (unsigned i = 0; i < offsets.count; i++)
      EACH_LANE(run, n)
         straddles |=
            mask[n] & ((pointer.offsets[n] + offsets.at[i]) % PAGE_BYTES + size > PAGE_BYTES);
   return straddles;
}

static struct offsets
each_byte(struct offsets words, unsigned size)
{
   struct offsets bytes = { words.count * size, NEW(&scratch, int64_t, (words.count * size)) };
   for (unsigned i = 0; i < bytes.count; i++)
      bytes.at[i] = words.at[i / size] + i % size;
   return bytes;
}

/* The lanes of `mask` whose access misses, or NULL if there are none. */
static const flag *
strays(const struct run *run, const int64_t *positions, const flag *mask)
{
   flag *restrict missed = new_mask(run);
   int64_t sink = run->sink;
   EACH_LANE(run, n)
      missed[n] = mask[n] & (positions[n] == sink);
   return any(run, missed) ? missed : NULL;
}

static void
load_by_bytes(struct run *run, const struct instr *instr, struct pointer pointer,
              struct offsets offsets, unsigned size, const flag *mask, uint32_t access,
              struct value *out)
{
   struct value bytes = new_value(run, &scratch, offsets.count * size);
   load(run, instr, pointer, each_byte(offsets, size), 8, mask, access, &bytes);
   memset(out->bits, 0, offsets.count * run->stride * sizeof(lane));
   for (unsigned i = 0; i < offsets.count * size; i++)
      EACH_LANE(run, n)
         out->bits[i / size * run->stride + n] |= bytes.bits[i * run->stride + n] << i % size * 8;
}

/* `instr` only picks the bits of a target's bytes that stray. */
void
load(struct run *run, const struct instr *instr, struct pointer pointer, struct offsets offsets,
     unsigned bits, const flag *mask, uint32_t access, struct value *out)
{
   unsigned size = bits / 8;
   const int64_t *positions = reach(run, pointer, offsets, size, mask, READ, access);
   for (size_t i = 0, at = 0; i < offsets.count; i++, at += run->stride) {
      read_row(run, positions + at, size, out, at);
      const flag *missed = run->is_source ? NULL : strays(run, positions + at, mask);
      if (missed && size > 1) {
         load_by_bytes(run, instr, pointer, offsets, size, mask, access, out);
         return;
      }
      if (missed)
         fill_junk(run, instr, bits, i, out->bits + at, missed);
   }
}

void
load_booleans(struct run *run, const struct instr *instr, struct pointer pointer,
              struct offsets offsets, unsigned bits, const flag *mask, uint32_t access,
              struct value *out)
{
   load(run, instr, pointer, offsets, 8 * BOOL_BYTES, mask, access, out);
   for (size_t at = 0; at < offsets.count * run->stride; at += run->stride) {
      lane *words = out->bits + at;
      for (size_t n = 0; run->is_source && n < run->lanes; n++) {
         lane *mark = &out->marks[at + n];
         *mark = (mask[n] && words[n] > 1) | steered(*mark);
         out->is_marked |= *mark != 0;
      }
      EACH_LANE(run, n)
         words[n] = words[n] ? ones(bits) : 0;
   }
}

void
store(struct run *run, struct pointer pointer, struct offsets offsets, unsigned bits,
      const struct value *value, const flag *mask, uint32_t access)
{
   unsigned size = bits / 8;
   if (straddles_pages(run, pointer, offsets, size, mask)) {
      struct value bytes = new_value(run, &scratch, offsets.count * size);
      for (unsigned i = 0; i < offsets.count * size; i++)
         EACH_LANE(run, n)
            bytes.bits[i * run->stride + n] =
               value->bits[i / size * run->stride + n] >> i % size * 8;
      store(run, pointer, each_byte(offsets, size), 8, &bytes, mask, access);
      return;
   }
   const int64_t *positions = reach(run, pointer, offsets, size, mask, WRITE, access);
   for (size_t at = 0; at < offsets.count * run->stride; at += run->stride)
      write_row(run, positions + at, size, value, at);
}

/* The components of the instruction's value that its write mask names. */
void
store_value(struct run *run, const struct instr *instr, struct pointer pointer, int64_t step,
            const flag *mask, bool is_boolean)
{
   const struct instr *data = source(instr, ROLE_VALUE);
   uint32_t write_mask = index_of(instr, INDEX_WRITE_MASK) & ones(data->width);
   struct value parts = new_value(run, &scratch, data->width);
   parts.is_marked = value_of(run, data)->is_marked;
   size_t at = 0;
   for (uint32_t rest = write_mask; rest; rest &= rest - 1, at += run->stride) {
      copy_rows(run, parts.bits + at, bits_of(run, data, __builtin_ctz(rest)), 1);
      if (parts.is_marked)
         copy_rows(run, parts.marks + at, marks_of(run, data, __builtin_ctz(rest)), 1);
      if (is_boolean)
         EACH_LANE(run, n)
            parts.bits[at + n] = parts.bits[at + n] != 0;
      if (is_boolean && parts.is_marked)
         EACH_LANE(run, n)
            parts.marks[at + n] = steered(parts.marks[at + n]);
   }
   unsigned bits = is_boolean ? 8 * BOOL_BYTES : data->bits;
   store(run, pointer, spaced(step, write_mask), bits, &parts, mask, index_of(instr, INDEX_ACCESS));
}

static bool
overlaps_in_part(const int64_t *goal, const int64_t *origin, size_t end, size_t stride)
{
   int64_t low[2] = { INT64_MAX, INT64_MAX }, high[2] = { 0, 0 };
   bool is_same = true;
   for (size_t at = 0; at < end; at += stride) {
      low[0] = MIN(low[0], goal[at]), high[0] = MAX(high[0], goal[at]);
      low[1] = MIN(low[1], origin[at]), high[1] = MAX(high[1], origin[at]);
      is_same &= goal[at] == origin[at];
   }
   for (size_t at = 0; !is_same && low[0] <= high[1] && low[1] <= high[0] && at < end;
        at += stride) {
      for (size_t other = 0; other < end; other += stride) {
         if (goal[at] == origin[other])
            return true;
      }
   }
   return false;
}

static void
move_bytes(const struct run *run, uint8_t *memory, const int64_t *goal, const int64_t *origin,
           size_t end)
{
   uint8_t *restrict bytes = NEW(&scratch, uint8_t, end);
   for (size_t at = 0; at < end; at += run->stride)
      EACH_LANE(run, n)
         bytes[at + n] = memory[origin[at + n]];
   for (size_t at = 0; at < end; at += run->stride)
      EACH_LANE(run, n)
         memory[goal[at + n]] = bytes[at + n];
}

/* Moves bytes, marks included. Each pair has the destination first. */
void
copy(struct run *run, const struct instr *instr, const struct pointer pointers[2],
     const struct offsets offsets[2], const flag *mask)
{
   if (offsets[0].count != offsets[1].count)
      decline("a copy between types that differ");
   const int64_t *origin =
      reach(run, pointers[1], offsets[1], 1, mask, READ, index_of(instr, INDEX_SRC_ACCESS));
   const int64_t *goal =
      reach(run, pointers[0], offsets[0], 1, mask, WRITE, index_of(instr, INDEX_DST_ACCESS));
   size_t end = offsets[0].count * run->stride;
   run->bytes_copied += offsets[0].count;
   move_bytes(run, run->data, goal, origin, end);
   if (run->is_source) {
      EACH_LANE(run, n) {
         if (mask[n] && overlaps_in_part(goal + n, origin + n, end, run->stride))
            stop(run, n, "a copy overlaps itself in part");
      }
      move_bytes(run, run->marks, goal, origin, end);
      move_bytes(run, run->details, goal, origin, end);
      memset(run->marks + run->sink, 0, 8);
      return;
   }
   for (size_t at = 0; at < end; at += run->stride) {
      const flag *missed = strays(run, origin + at, mask);
      if (!missed)
         continue;
      lane *junk = new_rows(run, 1);
      fill_junk(run, instr, 8, 0, junk, missed);
      EACH_LANE(run, n) {
         if (missed[n])
            run->data[goal[at + n]] = junk[n];
      }
   }
}

static unsigned
atomic_action(const struct run *run, const struct instr *instr)
{
   unsigned op = index_of(instr, INDEX_ATOMIC_OP);
   if (instr->is_used && (run->is_source || (op != ATOMIC_OP_CMPXCHG && op != ATOMIC_OP_FCMPXCHG)))
      return UPDATE;
   if (!run->is_source)
      return ANY_ATOMIC;
   return atomic_commutes[op] ? ANY_ATOMIC + op + 32 * (instr->bits / 16) : UPDATE;
}

/* The invocations of a workgroup take turns, in their order. */
void
atomic(struct run *run, const struct instr *instr, struct pointer pointer, const flag *mask,
       struct value *out)
{
   unsigned size = instr->bits / 8, op = index_of(instr, INDEX_ATOMIC_OP);
   const int64_t *positions = reach(run, pointer, spaced(0, 1), size, mask,
                                    atomic_action(run, instr), index_of(instr, INDEX_ACCESS));
   struct value old = new_value(run, &scratch, 1), new = new_value(run, &scratch, 1);
   const struct instr *data = source(instr, ROLE_DATA),
                      *srcs[] = { source(instr, ROLE_COMPARE), data };
   struct operands operands = { 1, { old.bits }, { old.marks }, .is_marked = true };
   for (unsigned i = !srcs[0]; i < COUNT_OF(srcs); i++) {
      operands.bits[operands.count] = bits_of(run, srcs[i], 0);
      operands.marks[operands.count++] = marks_of(run, srcs[i], 0);
   }
   flag *turn = new_mask(run);
   int64_t *own = NEW(&scratch, int64_t, run->stride);
   for (unsigned invocation = 0; invocation < run->invocations; invocation++) {
      EACH_LANE(run, n) {
         turn[n] = n - run->input_of[n] * run->invocations == invocation;
         own[n] = turn[n] ? positions[n] : run->sink;
      }
      read_row(run, own, size, &old, 0);
      if (op != ATOMIC_OP_XCHG)
         apply(run, FIRST_ATOMIC_OPCODE + op, instr->bits, &operands, &new);
      write_row(run, own, size, op == ATOMIC_OP_XCHG ? value_of(run, data) : &new, 0);
      if (invocation)
         blend(run, out, &old, 1, turn);
      else
         copy_value(run, out, &old, 1);
   }
}
