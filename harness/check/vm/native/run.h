/* One run of a shader on many inputs. Each file here follows the one of its name in
 * `interp/concrete/`.
 *
 * A lane is one invocation on one input, and a row holds one component for all lanes. Instructions
 * compute for all lanes, and a mask says in which of them they take effect.
 */
#pragma once

#include "shader.h"

/* Kernels take this many lanes at a time, so rows are padded to a multiple of it. */
#define BLOCK_LANES 32
/* A workgroup is one subgroup at most. */
#define MAX_INVOCATIONS 32

#define EACH_LANE(run, n) for (size_t n = 0, n##_end = (run)->lanes; n < n##_end; n++)
#define EACH_INPUT(run, n) for (size_t n = 0, n##_end = (run)->inputs->count; n < n##_end; n++)

/* Bits, zero-extended. Rows of marks, offsets and region numbers have the same type. */
typedef uint64_t lane;
/* 0 or 1. Compilers do not vectorise loops over `bool`. */
typedef uint8_t flag;

struct resource {
   struct name variable;
   uint32_t mode, descriptor_set, binding, size, home, access, is_reached_by_offset;
   /* As in `interp/lowering/images.py`, or zeros. */
   uint32_t sides[4];
};

struct inputs {
   const struct shader *source;
   const struct resource *resources;
   unsigned count, size, num_resources;
   const uint8_t *data;
   /* With a row for each resource, and for each axis. */
   const int64_t *starts, *workgroup;
   const uint64_t *undef;
   /* JUNK_ROWS words for each input. */
   const uint64_t *junk;
};

/* What a value's bits are. A local pointer's are an offset into its region. */
enum space { NUMBER, GLOBAL_POINTER, LOCAL_POINTER };

struct value {
   lane *bits, *marks, *regions;
   const struct kernel *kernel;
   enum space space;
   /* If not, `marks` holds anything. */
   bool is_marked;
};

struct region {
   /* For each lane, its position in the run's memory. NULL until it is first used. */
   const int64_t *starts;
   int64_t size;
   uint32_t mode, access, format;
   /* Of an image that does not have the usual size, or NULL. */
   const uint32_t *sides;
};

/* The shader's variables and registers follow these, and then the resources. */
enum {
   REGION_GLOBAL,
   REGION_NOWHERE,
   REGION_SHARED,
   REGION_SCRATCH,
   REGION_CONSTANT,
   FIRST_ALLOCATION
};

struct pointer {
   const lane *offsets, *regions;
};

/* Where the parts of an access lie, from its pointer. */
struct offsets {
   unsigned count;
   int64_t *at;
};

struct run;

/* An access to memory that several invocations can reach. */
struct touch {
   /* Of its lanes, and of the external bytes that they touch. */
   uint64_t hash;
   uint32_t modes, access, action;
};

struct observer {
   /* Called before each intrinsic runs. */
   void (*see)(struct observer *, struct run *, const struct instr *, const flag *mask);
   /* If it has one, called before each such access. */
   void (*touch)(struct observer *, struct run *, struct touch);
};

/* What was done to one word of external memory, on all inputs. Counts are of reads, then writes. */
struct cell {
   uint32_t coherent[2], plain[2];
   uint16_t promises, actions;
};

/* What a target's run shows of its qualifiers. It holds no pointer, so that a caller can keep it.
 */
struct tally {
   /* Digests: of the inputs, of the volatile accesses, and of the bytes that those read and write.
    */
   uint64_t alive, volatiles, volatile_bytes[2];
   /* Of external and shared memory. */
   uint64_t atomic_words, atomic_bytes, updated_bytes, moved_bytes[2], plain_bytes[2];
   uint64_t beyond_range, stray_bytes, bytes_read, internal_claims;
   struct qualifier_counts counts;
   struct cell cells[];
};

struct call {
   const struct call *outer;
   const struct instr *instr;
   /* The caller's. A frame, its stages and each routine have their own. */
   struct value *values;
};

struct run {
   uint64_t serial;
   struct arena *arena;
   const struct shader *shader;
   const struct inputs *inputs;
   struct observer *observer;
   enum policy policy;
   bool is_source;
   size_t lanes, stride;
   unsigned invocations;
   const uint32_t *input_of;
   struct value *values;
   const lane *zeros;
   const struct call *call;

   flag *alive;
   /* For each input: why it did not finish, or NULL. */
   const char **stops;
   flag *inexact_path, *order_matters;
   uint64_t fuel, bytes_copied, work;

   /* External memory, then shared, then private. Inactive and stray accesses go to the sink. */
   uint8_t *data, *marks, *details;
   int64_t external_end, sink;
   struct region *regions;
   /* The global page in each slot of each input. */
   int64_t *pages;
   /* For each external byte, what was done to it and claimed of it. */
   uint8_t *claims, *broken_claims;
   struct races *races;

   struct tally *tally;
   /* For each lane. */
   uint64_t (*volatile_digests)[3];
   int64_t *row_starts;
};

/* An access that is no plain read or write has a higher number, as in
 * `interp/concrete/promises.py`. */
enum { READ = 1, WRITE = 2, UPDATE = READ | WRITE, ANY_ATOMIC };

/* run.c */
struct run *run_source(struct arena *, const struct inputs *, enum policy, uint64_t fuel,
                       struct observer *);
struct run *run_target(const struct shader *, const struct run *source, struct observer *);

/* As `run_target`, and it fills the tally. */
struct run *run_tallied(const struct shader *, const struct run *source, struct tally *);

/* qualifiers.c */
size_t tally_size(const struct inputs *);
void start_tally(struct run *, struct tally *);
void tally_row(struct run *, const lane *regions, const int64_t *row, unsigned size,
               const flag *mask, unsigned action, uint32_t access, unsigned number);
void tally_range(struct run *, const struct instr *load, const lane *offsets, const flag *mask);

/* walker.c */
void walk(struct run *, uint64_t *iterations);

/* state.c */
struct value new_value(const struct run *, struct arena *, unsigned width);
const lane *bits_of(const struct run *, const struct instr *, unsigned component);
const lane *marks_of(const struct run *, const struct instr *, unsigned component);
void copy_value(const struct run *, struct value *into, const struct value *from, unsigned width);
void blend(const struct run *, struct value *into, const struct value *from, unsigned width,
           const flag *mask);
void stop(struct run *, size_t lane, const char *reason);
void require_defined(struct run *, const struct instr *, const flag *mask, const char *reason,
                     unsigned width);
void require_uniform(struct run *, const struct instr *, const struct instr *index,
                     const flag *mask, struct value *read);
void fill_junk(const struct run *, const struct instr *, unsigned bits, unsigned component,
               lane *row, const flag *where);

static inline struct value *
value_of(const struct run *run, const struct instr *instr)
{
   struct value *value = &run->values[instr->number];
   if (!value->bits)
      decline("a value that has not been computed");
   return value;
}

static inline bool
is_of_the_frame(lane region)
{
   return frame.shader && region - FIRST_ALLOCATION < frame.shader->num_allocations;
}

static inline lane *
new_rows(const struct run *run, unsigned count)
{
   return NEW(&scratch, lane, count * run->stride);
}

static inline flag *
new_mask(const struct run *run)
{
   return ZEROED(&scratch, flag, run->stride);
}

static inline lane *
fill(const struct run *run, lane *row, lane value)
{
   EACH_LANE(run, n)
      row[n] = value;
   return row;
}

static inline void
copy_rows(const struct run *run, lane *into, const lane *from, unsigned count)
{
   for (size_t at = 0, end = count * run->stride; at < end; at += BLOCK_LANES)
      memcpy(into + at, from + at, BLOCK_LANES * sizeof(lane));
}

static inline bool
any(const struct run *run, const flag *mask)
{
   flag seen = 0;
   EACH_LANE(run, n)
      seen |= mask[n];
   return seen;
}

/* The mark of a result that an operand with this mark steers. */
static inline lane
steered(lane mark)
{
   return (mark & MARK_INEXACT) | ((mark & (MARK_INDETERMINATE | MARK_LOOSE)) != 0);
}

/* kernels.c */
struct operands {
   unsigned count;
   const lane *bits[MAX_OPERANDS], *marks[MAX_OPERANDS], *junk;
   bool is_marked;
};

const struct kernel *find_kernel(const uint32_t *key, unsigned length);
bool takes_junk(const struct kernel *);
/* Returns how many rows it wrote. It writes `marks` only if it sets `is_marked`. */
unsigned run_kernel(const struct run *, const struct kernel *, const struct operands *,
                    unsigned room, lane *bits, lane *marks, bool *is_marked);

/* arithmetic.c */
void execute_alu(struct run *, const struct instr *, struct value *out);
void execute_tex(struct run *, const struct instr *, const flag *mask, struct value *out);
void apply(const struct run *, unsigned op, unsigned bits, const struct operands *,
           struct value *out);

/* allocations.c */
void allocate(struct run *, const struct run *source);
void enter_function(struct run *, const struct function *);
unsigned region_of_variable(struct run *, const struct variable *);
unsigned region_of_binding(struct run *, uint32_t mode, lane binding);
int64_t register_size(const struct instr *declaration);

/* memory.c */
int64_t *locate(struct run *, struct pointer, struct offsets, unsigned size, const flag *mask);
int64_t *reach(struct run *, struct pointer, struct offsets, unsigned size, const flag *mask,
               unsigned action, uint32_t access);
void check_claims(struct run *);

/* access.c */
struct offsets spaced(int64_t step, uint32_t components);
struct pointer moved(const struct run *, struct pointer, int64_t by);
uint64_t loose_pattern(unsigned size);
void load(struct run *, const struct instr *, struct pointer, struct offsets, unsigned bits,
          const flag *mask, uint32_t access, struct value *out);
void load_booleans(struct run *, const struct instr *, struct pointer, struct offsets,
                   unsigned bits, const flag *mask, uint32_t access, struct value *out);
void store(struct run *, struct pointer, struct offsets, unsigned bits, const struct value *,
           const flag *mask, uint32_t access);
void store_value(struct run *, const struct instr *, struct pointer, int64_t step, const flag *mask,
                 bool is_boolean);
void copy(struct run *, const struct instr *, const struct pointer[2], const struct offsets[2],
          const flag *mask);
void atomic(struct run *, const struct instr *, struct pointer, const flag *mask,
            struct value *out);

/* derefs.c */
#define FAR_OUTSIDE (1ull << 62)
void execute_deref(struct run *, const struct instr *, struct value *out);
struct pointer pointer_of(struct run *, const struct instr *deref, const flag *mask);
void copy_deref(struct run *, const struct instr *, const flag *mask);
void memcpy_deref(struct run *, const struct instr *, const flag *mask);

/* intrinsics.c, images.c and subgroups.c */
void execute_intrinsic(struct run *, const struct instr *, const flag *mask, struct value *out);
void access_image(struct run *, const struct instr *, struct pointer image, const flag *mask,
                  struct value *out);
void execute_subgroup(struct run *, const struct instr *, const flag *mask, struct value *out);

/* races.c */
void watch_races(struct run *);
void record_touch(struct run *, size_t lane, int64_t position, unsigned size, uint32_t mode,
                  unsigned action);
void record_barrier(struct run *, const struct instr *, const flag *mask);
void check_races(struct run *);
