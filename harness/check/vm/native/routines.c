/* Finds the routine that stands for an instruction of a graphics stage.
 *
 * The VM knows nothing of stages. It asks for a routine when it first meets an instruction of some
 * shape, and keeps it for all that have that shape, whatever their operands.
 */
#include "shader.h"

#define TABLE_SIZE (1 << 15)
#define MOST_ROUTINES (TABLE_SIZE / 4)
/* A campaign never stops meeting new shapes, and reaches this in its first minutes. */
#define MOST_ROUTINE_BYTES ((size_t)40 << 20)
#define MOST_ARGUMENTS 32

struct frame frame;
struct wanted_routine wanted_routine;

static struct arena store;
static struct entry {
   uint64_t key;
   struct routine *routine;
} table[TABLE_SIZE];
static unsigned num_routines;

static struct entry *
entry_for(uint64_t key)
{
   size_t place = key % TABLE_SIZE;
   while (table[place].routine && table[place].key != key)
      place = (place + 1) % TABLE_SIZE;
   return &table[place];
}

/* Only while no shader refers to any. */
void
trim_routines(void)
{
   if (num_routines > MOST_ROUTINES || store.used > MOST_ROUTINE_BYTES) {
      memset(table, 0, sizeof(table));
      release(&store, 0);
      num_routines = 0;
   }
}

/* Under the wanted key. Its last instruction is its result. */
void
add_routine(const uint32_t *words, size_t count, uint32_t output)
{
   if (++num_routines > 2 * MOST_ROUTINES)
      decline("too many kinds of instruction");
   struct routine *routine = ZEROED(&store, struct routine, 1);
   *entry_for(wanted_routine.key) = (struct entry){ wanted_routine.key, routine };
   if (!count)
      return;
   const struct shader *shader = read_core(&store, copy_of(&store, words, 4 * count), count);
   const struct function *body = shader->stages[0].entrypoint;
   const struct instr *last = body->blocks[body->num_blocks - 1]->instrs;
   while (last && last->next)
      last = last->next;
   *routine = (struct routine){ shader, last, output };
}

bool
needs_routine(const struct instr *instr, bool is_fragment)
{
   if (instr->tag != TAG_INTRINSIC)
      return instr->tag == TAG_TEX;
   for (unsigned i = 0; i < instr->num_srcs; i++) {
      if (instr->srcs[i]->is_handle)
         return true;
   }
   const struct form *form = instr->intrinsic->form;
   switch (form->action) {
   case ACTION_STORE:
   case ACTION_ATOMIC:
   case ACTION_COPY:
   case ACTION_MEMCPY:
      return is_fragment && (form->mode ?: as_deref(instr->srcs[0])->modes) & MODE_OBSERVABLE;
   case ACTION_BARRIER:
   case ACTION_SUBGROUP:
      return true;
   default:
      return !form->name;
   }
}

static uint64_t
with_operand(uint64_t key, struct instr *instr, struct instr *operand)
{
   instr->arguments[below(instr->num_arguments++, MOST_ARGUMENTS)] = operand;
   return scramble(key + (operand->bits << 8 | operand->width));
}

/* The links of a deref are part of the shape. Its indices are operands, and so is a root that is no
 * handle. */
static uint64_t
with_source(uint64_t key, struct instr *instr, struct instr *src)
{
   if (src->tag != TAG_DEREF)
      return with_operand(key, instr, src);
   const struct deref *deref = src->deref;
   const uint32_t link[] = { src->op, deref->modes, deref->field, deref->ptr_stride };
   key = digest_of(key + deref->type->digest, link, COUNT_OF(link));
   if (src->op == DEREF_VAR && src->is_handle)
      return scramble(key + deref->var->digest);
   if (src->op == DEREF_VAR || src->op == DEREF_CAST)
      return with_operand(key, instr, src);
   key = with_source(key, instr, src->srcs[0]);
   return src->num_srcs > 1 ? with_operand(key, instr, src->srcs[1]) : key;
}

/* `end` is where the instruction's words do. */
void
attach_routine(struct arena *arena, struct instr *instr, const uint32_t *end, unsigned stage)
{
   const struct frame_stage *own = &frame.stages[stage];
   uint64_t key = digest_of(0, own->setting, COUNT_OF(own->setting));
   key = digest_of(key, instr->words - 1, 1);
   /* A texture op has the kind of each source before it. */
   unsigned step = 1 + (instr->tag == TAG_TEX);
   const uint32_t *rest = instr->words + 1 + step * instr->num_srcs;
   key = digest_of(key, rest, end - rest);
   instr->arguments = NEW(arena, struct instr *, MOST_ARGUMENTS);
   for (unsigned i = 0; i < instr->num_srcs; i++) {
      key = digest_of(key, instr->words + 1 + step * i, step - 1);
      key = with_source(key, instr, instr->srcs[i]);
   }
   if (!(instr->routine = entry_for(key)->routine)) {
      wanted_routine.key = key;
      wanted_routine.stage = stage;
      wanted_routine.instr = instr->number;
      longjmp(escape, ANSWER_LACKS_ROUTINE);
   }
   if (!instr->routine->shader)
      decline("an instruction that has no routine");
   uint32_t slot = instr->routine->output - 1;
   if (instr->routine->output &&
       (slot >= 32 * FRAME_SLOT_WORDS || !(own->may_write[slot / 32] >> slot % 32 & 1)))
      decline("an output that the source does not write");
}
