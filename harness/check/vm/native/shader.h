/* An index into a shader's word stream, which `wire/stream.py` describes.
 *
 * Modes, indices and other enumerations are in nirfuzz's numbering here.
 */
#pragma once

#include "dialect.h"

#define MAX_WIDTH 16
#define BOOL_BYTES 4
#define HANDLE_BYTES 8
#define MAX_STAGES 5

struct name {
   const char *text;
   uint32_t length;
};

enum type_kind { VECTOR, MATRIX, ARRAY, STRUCT, IMAGE };

struct field {
   const struct type *type;
   int64_t offset;
};

struct type {
   enum type_kind kind;
   /* Of a vector. */
   unsigned bits, scalar_size;
   bool is_interface;
   /* Whether its layout is ignored, as a stride in it would make vectors overlap. */
   bool is_crowded;
   /* How many components, columns, elements or fields. */
   uint32_t length;
   int64_t step, size, align;
   const struct type *element;
   const struct field *fields;
   /* Equal for types that are the same but for their names. */
   uint64_t digest;
};

struct variable {
   struct variable *next;
   struct name name;
   const struct type *type;
   const uint32_t *initializer;
   uint32_t mode, access, descriptor_set, binding, format;
   /* Among all the shader's variables and registers. */
   unsigned number;
   /* Of a stage's input, output, system value or texture, and otherwise 0. */
   uint64_t digest;
};

struct deref {
   const struct type *type;
   const struct variable *var;
   uint32_t modes, field, ptr_stride, align_mul, align_offset;
};

struct intrinsic {
   const struct form *form;
   uint32_t indices[INDEX_COUNT];
   /* Of a register's declaration, as a variable's. */
   unsigned number;
   const struct instr *next_register;
};

struct instr {
   struct instr *next;
   struct instr **srcs;
   /* What follows its head in the stream. */
   const uint32_t *words;
   /* The innermost one around it. */
   const struct node *loop;
   unsigned number, num_srcs;
   uint16_t op;
   uint8_t tag, width, bits;
   /* Whether a lane may read it after it has left its loop, while other lanes go on. */
   bool is_lasting, is_used;
   /* Whether it points into a variable with a digest, so that only routines can follow it. */
   bool is_handle;
   /* What runs in its place, in a graphics stage. */
   struct routine *routine;
   struct instr **arguments;
   unsigned num_arguments;
   union {
      const uint64_t *swizzles;
      const struct deref *deref;
      const struct intrinsic *intrinsic;
      const struct function *callee;
   };
};

struct node {
   struct node *next;
   uint8_t tag;
   /* A block's number, or the blocks that a loop holds. */
   uint32_t first_block, end_block;
   struct instr *instrs, *condition;
   /* An if's arms, or a loop's body and continue construct. */
   struct node *bodies[2];
};

struct function {
   bool is_entrypoint, has_body, is_structured;
   uint32_t num_params, num_blocks, num_locals;
   struct variable *locals;
   struct node *body, **blocks;
};

/* Promises that the text of a shader shows. */
enum qualifier { NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, UNIFORM, HARMLESS, QUALIFIER_COUNT };

struct qualifier_counts {
   uint32_t with[QUALIFIER_COUNT], without[QUALIFIER_COUNT], cast_alignment, copies;
};

struct stage {
   const struct function *entrypoint;
   const struct variable *globals;
   unsigned num_globals;
};

/* Linked stages count as one shader. */
struct shader {
   struct qualifier_counts qualifiers;
   uint32_t workgroup_size[3], subgroup_size, shared_size, scratch_size, float_controls;
   bool has_fixed_subgroups;
   struct name constant_data;
   struct variable *variables;
   const struct instr *registers;
   struct stage stages[MAX_STAGES];
   /* It declares a function without a body for each stage, in their order, and then its own. */
   const struct function *functions;
   unsigned num_stages, num_allocations, num_instrs;
   /* The modes that intrinsics reach by offset. */
   uint32_t offset_modes;
   bool has_floats, has_claims, has_barriers, has_any_barrier, has_obligations;
   /* The float flags that some operation has, and those that some operation lacks. */
   unsigned flags_present, flags_missing;
   /* The float flags whose lack each operation makes the worst of. */
   unsigned liberties;
};

struct reader {
   const uint32_t *next, *end;
};

static inline const uint32_t *
skip(struct reader *reader, size_t count)
{
   if (count > (size_t)(reader->end - reader->next))
      decline("a stream that ends early");
   reader->next += count;
   return reader->next - count;
}

static inline uint32_t
get(struct reader *reader)
{
   return *skip(reader, 1);
}

static inline struct name
get_name(struct reader *reader)
{
   uint32_t length = get(reader);
   return (struct name){ (const char *)skip(reader, length / 4 + 1), length };
}

static inline uint32_t
below(uint32_t number, size_t limit)
{
   if (number >= limit)
      decline("a number that is out of range");
   return number;
}

static inline struct instr *
source(const struct instr *instr, enum role role)
{
   unsigned place = instr->intrinsic->form->roles[role];
   return place ? instr->srcs[place - 1] : NULL;
}

static inline uint32_t
index_of(const struct instr *instr, enum index index)
{
   return instr->intrinsic->indices[index];
}

static inline const struct deref *
as_deref(const struct instr *instr)
{
   if (instr->tag != TAG_DEREF)
      decline("a pointer that is no deref");
   return instr->deref;
}

void count_qualifiers(struct qualifier_counts *, const struct instr *);
uint32_t translate(const struct numbering *numbering, uint32_t value);
const struct type **read_types(struct arena *arena, struct reader *reader, unsigned *count);
struct shader *read_shader(struct arena *arena, const uint32_t *words, size_t count);
/* As `read_shader`, for a frame or a routine. */
struct shader *read_core(struct arena *arena, const uint32_t *words, size_t count);

/* routines.c */

/* The expansion of one instruction of a graphics stage, as `vm/routines.py` has written it. */
struct routine {
   /* NULL if the instruction has none. */
   const struct shader *shader;
   const struct instr *result;
   /* One more than the first output slot that it writes, or 0. */
   uint32_t output;
   /* Those of the run with this serial number. */
   struct value *values;
   uint64_t serial;
};

/* What runs around the stages of the source and of its targets. See `interp/lowering/graphics/`.
 */
extern struct frame {
   /* NULL for a compute shader. */
   const struct shader *shader;
   const struct frame_stage {
      uint32_t setting[2];
      /* A bit for each slot. */
      uint32_t may_write[FRAME_SLOT_WORDS];
   } *stages;
   unsigned num_stages;
} frame;

extern struct wanted_routine {
   const uint32_t *stream;
   uint64_t stream_words, key;
   uint32_t stage, instr;
} wanted_routine;

bool needs_routine(const struct instr *, bool is_fragment);
void attach_routine(struct arena *, struct instr *, const uint32_t *end, unsigned stage);
void add_routine(const uint32_t *words, size_t count, uint32_t output);
void trim_routines(void);

static inline uint64_t
digest_of(uint64_t digest, const uint32_t *words, size_t count)
{
   while (count--)
      digest = scramble(digest + *words++ + 1);
   return digest;
}

typedef void leaf_visitor(const struct type *leaf, int64_t offset, void *context);
void visit_leaves(const struct type *type, int64_t offset, leaf_visitor *visit, void *context);
bool involves_agent(const struct instr *instr);
