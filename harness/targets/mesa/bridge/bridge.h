/* The bridge runs Mesa's passes for nirfuzz. wire/stream.py describes the word stream that it
 * speaks.
 *
 * probed.h brings Mesa's headers, with whatever fits this C to the tree. Code under
 * `#ifndef WITHOUT_NAME` is left out if it still does not compile: see drift/parts.py. */
#pragma once

#include "probed.h"

#include "nir_builder.h"

#define EDGE_COUNT 65536
#define FEATURE_COUNT (1 << 24)

enum tag {
   TAG_ALU,
   TAG_CONST,
   TAG_INTRINSIC,
   TAG_DEREF,
   TAG_UNDEF,
   TAG_PHI,
   TAG_CALL,
   TAG_JUMP,
   TAG_TEX,
   TAG_BLOCK,
   TAG_IF,
   TAG_LOOP,
   TAG_END,
   TAG_UNKNOWN,
};

enum type_tag { TYPE_NUMERIC, TYPE_ARRAY, TYPE_STRUCT, TYPE_IMAGE, TYPE_OPAQUE };

enum alu_flag {
   ALU_PRESERVE_SIGNED_ZERO = 1 << 0,
   ALU_PRESERVE_INF = 1 << 1,
   ALU_PRESERVE_NAN = 1 << 2,
   ALU_NO_CONTRACT = 1 << 3,
   ALU_NO_REASSOC = 1 << 4,
   ALU_NO_TRANSFORM = 1 << 5,
   ALU_NO_SIGNED_WRAP = 1 << 6,
   ALU_NO_UNSIGNED_WRAP = 1 << 7,
   ALU_EXACT = ALU_NO_CONTRACT | ALU_NO_REASSOC | ALU_NO_TRANSFORM,
};

enum progress {
   PROGRESS_NO,
   PROGRESS_YES,
   PROGRESS_NOT_REPORTED,
   PROGRESS_RELEASED_MEMORY = 4,
   PROGRESS_WITH_FACTS = 8,
};

enum stage {
   STAGE_IMPORT,
   STAGE_PASS,
   STAGE_VALIDATE,
   STAGE_METADATA,
   STAGE_EXPORT,
   STAGE_CLONE,
   STAGE_SERIALISE,
   STAGE_PASS_WITH_METADATA,
   STAGE_KEPT_METADATA,
};

/* What the cases so far have met of the passes' blocks and comparisons, by address. */
struct rarity {
   uint32_t rare_count;
   /* nirfuzz changes it for each case. Nothing is counted while it is 0. */
   uint8_t mark;
   struct feature {
      uint8_t mark, cases;
   } features[FEATURE_COUNT];
};

/* In a file that nirfuzz has mapped, and reads after a death. */
extern volatile struct status {
   uint64_t busy_nanoseconds;
   uint32_t chain, step, stage, has_died;
   int64_t returncode;
   uint8_t edges[EDGE_COUNT];
   struct rarity rarity;
} *status;

struct words {
   uint32_t *data;
   size_t count, capacity;
};

uint32_t *words_extend(struct words *words, size_t count);
void words_append(struct words *words, const struct words *more);

static inline void
put(struct words *words, uint32_t word)
{
   *words_extend(words, 1) = word;
}

#define PUT_ALL(out, ...)                                           \
   do {                                                             \
      const uint32_t all[] = { __VA_ARGS__ };                       \
      memcpy(words_extend(out, ARRAY_SIZE(all)), all, sizeof(all)); \
   } while (0)

void put_name(struct words *out, const char *name);

#define MAX_STAGES 5
#define STAGE_IO (nir_var_shader_in | nir_var_shader_out | nir_var_system_value)

/* One shader, or the linked stages of one pipeline. */
struct pipeline {
   nir_shader *stages[MAX_STAGES];
   unsigned count;
};

#define EACH_STAGE(shader, pipeline)                           \
   for (nir_shader *const *each = (pipeline)->stages, *shader; \
        each < (pipeline)->stages + (pipeline)->count && (shader = *each); each++)

void prepare_to_die(void);
void limit_cpu_time(unsigned milliseconds);
uint64_t cpu_nanoseconds(void);
void supervise(int status_descriptor);
void begin_reply(void);
void add_to_reply(const uint32_t *words, size_t count);
void finish_chain(void);
void send_reply(void);

struct pipeline import_pipeline(const uint32_t *stream, const nir_shader_compiler_options *options);
void export_pipeline(const struct pipeline *pipeline, struct words *out);
struct pipeline clone_pipeline(const struct pipeline *pipeline);
void validate_pipeline(const struct pipeline *pipeline, const char *when);
void free_pipeline(const struct pipeline *pipeline);
enum progress run_pass(const struct pipeline *pipeline, const uint32_t *step);
void set_alu_flags(nir_alu_instr *alu, unsigned flags);
unsigned get_alu_flags(const nir_alu_instr *alu);
void describe(void);
int translate_spirv(const char *entry_point, unsigned stage, bool raw);
bool words_equal(const struct words *a, const struct words *b);
void trace_edges(uint8_t *counters);
void save_line_counts(void);
void enter_stage(enum stage stage);
void add_side_data(nir_shader *shader);
void read_side_data(const nir_shader *shader);
void forget_claims(void);
bool has_claims(void);
void reply_with_claims(const struct pipeline *pipeline, const struct words *shader);
void check_round_trips(const struct pipeline *pipeline, const struct words *exported);
void check_kept_metadata(const struct pipeline *copy, const uint32_t *step);

/* stage_io.c. A function that reads words returns those that follow them. */
const uint32_t *set_stage_info(shader_info *info, const uint32_t *words);
void put_stage_info(const shader_info *info, struct words *out);
const uint32_t *set_slot(nir_variable *var, const uint32_t *words);
void put_slot(const nir_variable *var, struct words *out);
void set_semantics(nir_intrinsic_instr *intrinsic, uint32_t word);
uint32_t semantics_word(const nir_intrinsic_instr *intrinsic);
unsigned words_of_index(unsigned index);
void gather_summaries(nir_shader *shader);
const glsl_type *sampler_type_named(const char *name);

/* The rest is generated for each tree, from the probes that compiled against it. */

struct constant {
   const char *name;
   uint32_t value;
};

extern const struct constant constants[];
extern int (*const passes[])(nir_shader *shader, const uint32_t *args);
void set_option(nir_shader_compiler_options *options, unsigned number, uint32_t value);
void prepare_import(nir_shader *shader);
void finish_import(nir_shader *shader);
