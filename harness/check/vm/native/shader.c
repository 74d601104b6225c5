/* Indexes a word stream in one pass. It declines what `wire/decode.py` has no semantics for. */
#include "shader.h"

#define MAX_NESTING 100
#define CLAIMS (ACCESS_NEVER_WRITTEN | ACCESS_NON_READABLE)

struct parser {
   struct arena *arena;
   struct reader words;
   struct shader *shader;
   const struct type **types;
   struct variable *globals, **last_variable;
   const struct instr **last_register;
   struct function *functions, *function;
   struct instr **values;
   const struct node *loop;
   unsigned num_types, num_globals, num_functions, num_values, most_values, num_blocks, depth;
   uint32_t stage;
   /* Whether it reads a frame or a routine, whose inputs and outputs are plain memory. */
   bool is_core;
};

static uint32_t
look_up(const struct numbering *numbering, uint32_t value)
{
   for (unsigned i = 0; i < numbering->count; i++) {
      if (numbering->pairs[i].mesa == value)
         return numbering->pairs[i].ours;
   }
   decline(numbering->complaint);
}

uint32_t
translate(const struct numbering *numbering, uint32_t value)
{
   if (!numbering->is_bit_set)
      return look_up(numbering, value);
   uint32_t ours = 0;
   for (; value; value &= value - 1)
      ours |= look_up(numbering, value & -value);
   return ours;
}

bool
involves_agent(const struct instr *instr)
{
   return instr->intrinsic->form->action == ACTION_BARRIER &&
          index_of(instr, INDEX_MEMORY_SEMANTICS) & (SEMANTICS_ORDERING | SEMANTICS_MAKE_VISIBLE) &&
          index_of(instr, INDEX_MEMORY_MODES) & MODE_OBSERVABLE &&
          index_of(instr, INDEX_MEMORY_SCOPE) > SCOPE_INVOCATION;
}

static const struct type *
get_type(struct parser *parser)
{
   return parser->types[below(get(&parser->words), parser->num_types)];
}

static void
require_plain(uint32_t format)
{
   if (!formats[format].is_plain)
      decline("an image format that converts");
}

static void
skip_leaf(const struct type *leaf, int64_t offset, void *reader)
{
   skip(reader, leaf->length * (leaf->bits == 64 ? 2 : 1));
}

static struct variable *
read_variables(struct parser *parser, uint32_t *count)
{
   struct reader *words = &parser->words;
   *count = get(words);
   struct variable *variables = ZEROED(parser->arena, struct variable, *count);
   for (struct variable *var = variables; var < variables + *count; var++) {
      var->name = get_name(words);
      var->mode = translate(&mode_numbering, get(words));
      var->type = get_type(parser);
      var->access = translate(&access_numbering, get(words));
      var->descriptor_set = get(words);
      var->binding = get(words);
      get(words);
      bool is_graphics = parser->stage != STAGE_COMPUTE;
      if (is_graphics && var->mode & (MODE_STAGE_IO | MODE_UNIFORM)) {
         size_t count = var->mode == MODE_UNIFORM ? 0 : SLOT_WORDS;
         uint64_t kind = scramble(var->type->digest + var->mode) + var->binding;
         var->digest = digest_of(kind, skip(words, count), count) | 1;
      }
      require_plain(var->format = translate(&format_numbering, get(words)));
      if (get(words)) {
         var->initializer = words->next;
         visit_leaves(var->type, 0, skip_leaf, words);
      }
      bool has_meaning = parser->is_core || (var->digest && !var->initializer);
      if (var->mode & (MODE_UNIFORM | MODE_STAGE_IO | MODE_TASK_PAYLOAD) && !has_meaning)
         decline("a uniform, an input or an output");
      parser->shader->has_claims |= (var->access & CLAIMS) != 0;
      var->number = parser->shader->num_allocations++;
      *parser->last_variable = var;
      parser->last_variable = &var->next;
   }
   return variables;
}

static struct instr *
use(struct parser *parser, uint32_t number, uint32_t block)
{
   if (number >= parser->num_values)
      decline("a value used above its definition");
   struct instr *value = parser->values[number];
   value->is_used = true;
   value->is_lasting |=
      value->loop && (block < value->loop->first_block || block >= value->loop->end_block);
   return value;
}

static struct instr *
get_value(struct parser *parser)
{
   return use(parser, get(&parser->words), parser->num_blocks - 1);
}

static void
read_srcs(struct parser *parser, struct instr *instr, unsigned count)
{
   instr->srcs = NEW(parser->arena, struct instr *, instr->num_srcs = count);
   for (unsigned i = 0; i < count; i++)
      instr->srcs[i] = get_value(parser);
}

static void
read_alu(struct parser *parser, struct instr *alu)
{
   if (alu->op >= COUNT_OF(opcodes) || !opcodes[alu->op].num_inputs)
      decline("an unknown opcode");
   const struct opcode *op = &opcodes[alu->op];
   uint64_t *swizzles = NEW(parser->arena, uint64_t, op->num_inputs);
   alu->swizzles = swizzles;
   alu->srcs = NEW(parser->arena, struct instr *, alu->num_srcs = op->num_inputs);
   parser->shader->has_floats |= op->float_flags != 0;
   uint32_t flags = get(&parser->words);
   parser->shader->flags_present |= op->float_flags & flags;
   parser->shader->flags_missing |= op->float_flags & ~flags;
   for (unsigned i = 0; i < op->num_inputs; i++) {
      unsigned count = op->widths[i] ?: alu->width;
      alu->srcs[i] = get_value(parser);
      swizzles[i] = get(&parser->words);
      if (count > 8)
         swizzles[i] |= (uint64_t)get(&parser->words) << 32;
      for (unsigned n = 0; n < count; n++)
         below(swizzles[i] >> 4 * n & 15, alu->srcs[i]->width);
   }
}

static void
read_intrinsic(struct parser *parser, struct instr *instr)
{
   if (instr->op >= COUNT_OF(forms) ||
       (!forms[instr->op].name &&
        (!forms[instr->op].is_of_a_stage || parser->stage == STAGE_COMPUTE)))
      decline("an unknown intrinsic");
   struct shader *shader = parser->shader;
   struct intrinsic *intrinsic = ZEROED(parser->arena, struct intrinsic, 1);
   const struct form *form = intrinsic->form = &forms[instr->op];
   uint32_t *indices = intrinsic->indices;
   instr->intrinsic = intrinsic;
   get(&parser->words);
   read_srcs(parser, instr, form->num_srcs);
   for (const struct slot *slot = form->slots; slot < form->slots + form->num_slots; slot++) {
      uint32_t word = get(&parser->words);
      indices[slot->index] |= slot->numbering ? translate(slot->numbering, word) : word;
   }
   if (indices[INDEX_UNKNOWN])
      decline("an unknown index");
   if (form->action == ACTION_DESCRIPTOR)
      decline("a descriptor");
   if (form->action == ACTION_DECL_REG) {
      intrinsic->number = shader->num_allocations++;
      *parser->last_register = instr;
      parser->last_register = &intrinsic->next_register;
   }
   require_plain(indices[INDEX_FORMAT]);
   shader->offset_modes |= form->mode;
   unsigned update = form->action == ACTION_ATOMIC ? indices[INDEX_ATOMIC_OP] : ATOMIC_OP_XCHG;
   shader->has_floats |= update == ATOMIC_OP_FADD || update == ATOMIC_OP_FMIN ||
                         update == ATOMIC_OP_FMAX || update == ATOMIC_OP_FCMPXCHG ||
                         form->name == NAME_VOTE_FEQ;
   shader->has_claims |=
      ((indices[INDEX_ACCESS] | indices[INDEX_DST_ACCESS] | indices[INDEX_SRC_ACCESS]) & CLAIMS) !=
      0;
   shader->has_any_barrier |= form->action == ACTION_BARRIER;
   shader->has_barriers |= involves_agent(instr);
   shader->has_obligations |= (indices[INDEX_MEMORY_SEMANTICS] & SEMANTICS_LOWERED) != 0;
}

static void
read_deref(struct parser *parser, struct instr *instr)
{
   struct reader *words = &parser->words;
   struct deref *deref = ZEROED(parser->arena, struct deref, 1);
   instr->deref = deref;
   instr->op = translate(&deref_numbering, instr->op);
   deref->modes = translate(&mode_numbering, get(words));
   deref->type = get_type(parser);
   if (instr->width != 1)
      decline("a pointer that is a vector");
   if (instr->op == DEREF_VAR) {
      unsigned globals = parser->num_globals;
      uint32_t number = below(get(words), globals + parser->function->num_locals);
      deref->var =
         number < globals ? &parser->globals[number] : &parser->function->locals[number - globals];
      instr->is_handle = deref->var->digest;
      return;
   }
   bool is_indexed = instr->op == DEREF_ARRAY || instr->op == DEREF_PTR_AS_ARRAY;
   read_srcs(parser, instr, 1 + is_indexed);
   instr->is_handle = instr->srcs[0]->is_handle;
   if (instr->is_handle && instr->op == DEREF_CAST)
      decline("a cast of an input or an output");
   if (is_indexed) {
      get(words);
   } else if (instr->op == DEREF_STRUCT) {
      const struct type *whole = as_deref(instr->srcs[0])->type;
      deref->field = below(get(words), whole->kind == STRUCT ? whole->length : 0);
   } else if (instr->op == DEREF_CAST) {
      deref->ptr_stride = get(words);
      deref->align_mul = get(words);
      deref->align_offset = get(words);
   }
}

static void
read_tex(struct parser *parser, struct instr *tex)
{
   tex->srcs =
      NEW(parser->arena, struct instr *, tex->num_srcs = below(get(&parser->words), MAX_WIDTH));
   for (unsigned i = 0; i < tex->num_srcs; i++) {
      get(&parser->words);
      tex->srcs[i] = get_value(parser);
   }
   skip(&parser->words, TEX_PARAMETER_WORDS);
}

static void
read_jump(struct parser *parser, struct instr *jump)
{
   jump->op = translate(&jump_numbering, jump->op);
   unsigned num_targets = jump->op == JUMP_GOTO_IF ? 2 : jump->op == JUMP_GOTO;
   if (parser->function->is_structured == (num_targets > 0) && jump->op != JUMP_HALT &&
       jump->op != JUMP_RETURN)
      decline("a jump that does not suit its function");
   if ((jump->op == JUMP_BREAK || jump->op == JUMP_CONTINUE) && !parser->loop)
      decline("a jump out of no loop");
   for (unsigned i = 0; i < num_targets; i++)
      below(get(&parser->words), parser->function->num_blocks + 1);
   read_srcs(parser, jump, jump->op == JUMP_GOTO_IF);
}

static struct instr *
read_instr(struct parser *parser, uint32_t head)
{
   struct instr *instr = NEW(parser->arena, struct instr, 1);
   *instr = (struct instr){
      .words = parser->words.next,
      .loop = parser->loop,
      .number = parser->shader->num_instrs++,
      .op = head >> 16,
      .tag = head & 15,
      .width = below(head >> 4 & 31, MAX_WIDTH + 1),
      .bits = below(head >> 9 & 127, 65),
      .is_lasting = !parser->function->is_structured,
   };
   switch (instr->tag) {
   case TAG_ALU:
      read_alu(parser, instr);
      break;
   case TAG_CONST:
      skip(&parser->words, instr->width * (instr->bits == 64 ? 2 : 1));
      break;
   case TAG_INTRINSIC:
      read_intrinsic(parser, instr);
      break;
   case TAG_DEREF:
      read_deref(parser, instr);
      break;
   case TAG_PHI:
      instr->num_srcs = get(&parser->words);
      skip(&parser->words, 2 * (size_t)instr->num_srcs);
      break;
   case TAG_CALL:
      instr->callee = &parser->functions[below(get(&parser->words), parser->num_functions)];
      read_srcs(parser, instr, instr->callee->num_params);
      break;
   case TAG_JUMP:
      read_jump(parser, instr);
      break;
   case TAG_TEX:
      read_tex(parser, instr);
      break;
   case TAG_UNDEF:
      break;
   default:
      decline("an unknown kind of instruction");
   }
   count_qualifiers(&parser->shader->qualifiers, instr);
   if (parser->stage != STAGE_COMPUTE && needs_routine(instr, parser->stage == STAGE_FRAGMENT))
      attach_routine(parser->arena, instr, parser->words.next, parser->shader->num_stages);
   if (instr->width)
      parser->values[below(parser->num_values++, parser->most_values)] = instr;
   return instr;
}

static struct node *read_list(struct parser *parser);

static struct node *
read_node(struct parser *parser, uint32_t head)
{
   struct node *node = NEW(parser->arena, struct node, 1);
   *node =
      (struct node){ .tag = head & 15, .first_block = parser->num_blocks, .end_block = UINT32_MAX };
   if (node->tag == TAG_BLOCK) {
      parser->function->blocks[below(parser->num_blocks++, parser->function->num_blocks)] = node;
   } else if (node->tag == TAG_IF) {
      translate(&if_hint_numbering, head >> 16);
      node->condition = get_value(parser);
      node->bodies[0] = read_list(parser);
      node->bodies[1] = read_list(parser);
   } else {
      const struct node *outer = parser->loop;
      translate(&loop_hint_numbering, head >> 16);
      bool has_continue = get(&parser->words);
      parser->loop = node;
      node->bodies[0] = read_list(parser);
      node->bodies[1] = has_continue ? read_list(parser) : NULL;
      node->end_block = parser->num_blocks;
      parser->loop = outer;
   }
   return node;
}

static struct node *
read_list(struct parser *parser)
{
   struct node *first = NULL, **last = &first;
   struct instr **last_instr = NULL;
   if (++parser->depth > MAX_NESTING)
      decline("control flow that is nested too deep");
   for (uint32_t head; ((head = get(&parser->words)) & 15) != TAG_END;) {
      unsigned tag = head & 15;
      if (tag == TAG_BLOCK || tag == TAG_IF || tag == TAG_LOOP) {
         *last = read_node(parser, head);
         last_instr = tag == TAG_BLOCK ? &(*last)->instrs : NULL;
         last = &(*last)->next;
      } else if (last_instr) {
         *last_instr = read_instr(parser, head);
         last_instr = &(*last_instr)->next;
      } else {
         decline("an instruction outside a block");
      }
   }
   parser->depth--;
   return first;
}

/* Their sources may come later in the stream. */
static void
resolve_phis(struct parser *parser, const struct node *block)
{
   for (struct instr *phi = block->instrs; phi && phi->tag == TAG_PHI; phi = phi->next) {
      phi->srcs = NEW(parser->arena, struct instr *, phi->num_srcs);
      for (unsigned i = 0; i < phi->num_srcs; i++)
         phi->srcs[i] = use(parser, phi->words[2 + 2 * i], block->first_block);
   }
}

static void
read_body(struct parser *parser, struct function *function)
{
   parser->function = function;
   function->locals = read_variables(parser, &function->num_locals);
   function->is_structured = get(&parser->words);
   function->num_blocks = get(&parser->words);
   function->blocks = NEW(parser->arena, struct node *, function->num_blocks);
   parser->most_values = get(&parser->words);
   parser->values = NEW(parser->arena, struct instr *, parser->most_values);
   parser->num_values = parser->num_blocks = 0;
   function->body = read_list(parser);
   below(function->num_blocks - 1, parser->num_blocks);
   for (unsigned i = 0; i < function->num_blocks; i++)
      resolve_phis(parser, function->blocks[i]);
}

static void
read_functions(struct parser *parser)
{
   struct reader *words = &parser->words;
   parser->functions = ZEROED(parser->arena, struct function, parser->num_functions = get(words));
   struct function *end = parser->functions + parser->num_functions;
   for (struct function *function = parser->functions; function < end; function++) {
      get_name(words);
      function->is_entrypoint = get(words);
      function->has_body = get(words);
      function->num_params = get(words);
      skip(words, 2 * (size_t)function->num_params);
   }
   unsigned num_entrypoints = 0;
   for (struct function *function = parser->functions; function < end; function++) {
      if (function->has_body)
         read_body(parser, function);
      if (function->has_body && function->is_entrypoint) {
         parser->shader->stages[parser->shader->num_stages].entrypoint = function;
         num_entrypoints++;
      }
   }
   if (num_entrypoints != 1)
      decline("a shader without exactly one entry point");
}

static void
read_stage(struct parser *parser)
{
   struct shader *shader = parser->shader;
   struct reader *words = &parser->words;
   parser->stage = translate(&stage_numbering, get(words));
   bool is_graphics = parser->stage != STAGE_COMPUTE, is_first = !shader->num_stages;
   if (!parser->is_core && (is_graphics ? shader->num_stages >= frame.num_stages : !!frame.shader))
      decline("a stage that the source does not have");
   skip(words, is_graphics ? INFO_WORDS : 0);
   get_name(words);
   for (unsigned axis = 0; axis < 3; axis++)
      shader->workgroup_size[axis] = get(words) * !is_graphics;
   uint32_t fixed = get(words);
   shader->has_fixed_subgroups = fixed;
   shader->subgroup_size = fixed ?: USUAL_SUBGROUP_SIZE;
   skip(words, 3);
   shader->shared_size = get(words);
   uint32_t scratch_size = get(words);
   uint32_t float_controls = translate(&float_controls_numbering, get(words));
   struct name constant_data = get_name(words);
   if (!is_first && (float_controls != shader->float_controls || constant_data.length ||
                     shader->constant_data.length))
      decline("stages with float controls or constants of their own");
   shader->scratch_size = MAX(shader->scratch_size, scratch_size);
   shader->float_controls = float_controls;
   shader->constant_data = constant_data;
   shader->has_floats |= is_graphics;
   struct stage *stage = &shader->stages[below(shader->num_stages, MAX_STAGES)];
   stage->globals = parser->globals = read_variables(parser, &parser->num_globals);
   stage->num_globals = parser->num_globals;
   read_functions(parser);
   shader->functions = parser->functions;
   shader->num_stages++;
}

static struct shader *
read_stages(struct arena *arena, const uint32_t *stream, size_t count, bool is_core)
{
   struct shader *shader = ZEROED(arena, struct shader, 1);
   struct parser parser = {
      .arena = arena,
      .words = { stream, stream + count },
      .shader = shader,
      .last_variable = &shader->variables,
      .last_register = &shader->registers,
      .is_core = is_core,
   };
   /* The frame's variables have the first numbers, in it and in each routine. */
   if (!is_core && frame.shader)
      shader->num_allocations = frame.shader->num_allocations;
   parser.types = read_types(arena, &parser.words, &parser.num_types);
   do
      read_stage(&parser);
   while (get(&parser.words));
   return shader;
}

struct shader *
read_shader(struct arena *arena, const uint32_t *stream, size_t count)
{
   wanted_routine.stream = stream;
   wanted_routine.stream_words = count;
   struct shader *shader = read_stages(arena, stream, count, false);
   if (frame.shader && shader->num_stages != frame.num_stages)
      decline("fewer stages than the source has");
   return shader;
}

struct shader *
read_core(struct arena *arena, const uint32_t *stream, size_t count)
{
   return read_stages(arena, stream, count, true);
}
