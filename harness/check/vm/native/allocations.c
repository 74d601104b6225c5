/* Gives each variable, register, window and resource of a run its place in memory.
 *
 * The order is that of `interp/concrete/allocations.py`, as a target's unwritten bytes depend on
 * their place.
 */
#include "run.h"

#define EXTERNAL (MODE_OBSERVABLE | MODE_UBO | MODE_PUSH_CONST | MODE_CONSTANT | MODE_STAGE_IO)
#define BOUND (MODE_SSBO | MODE_UBO | MODE_IMAGE)

static bool
is_external(const struct variable *var)
{
   return var->mode & EXTERNAL && !var->initializer;
}

static bool
is_shared_block(const struct variable *var)
{
   return var->mode == MODE_SHARED && var->type->is_interface;
}

static bool
is_internal(const struct variable *var)
{
   return var->mode & (MODE_TEMPS | MODE_SHARED | MODE_CONSTANT) && !is_external(var) &&
          !is_shared_block(var);
}

int64_t
register_size(const struct instr *declaration)
{
   return (int64_t)index_of(declaration, INDEX_NUM_COMPONENTS) *
          (index_of(declaration, INDEX_BIT_SIZE) / 8 ?: BOOL_BYTES);
}

static struct region *
region_of_register(const struct run *run, const struct instr *declaration)
{
   return &run->regions[FIRST_ALLOCATION + declaration->intrinsic->number];
}

static struct region **
size_variables(struct region *regions, const struct shader *shader, struct region **next)
{
   for (const struct variable *var = shader->variables; var; var = var->next) {
      if (is_shared_block(var))
         regions[REGION_SHARED].size = MAX(regions[REGION_SHARED].size, var->type->size);
      if (is_internal(var)) {
         *next = &regions[FIRST_ALLOCATION + var->number];
         **next++ = (struct region){ .size = var->type->size, .mode = var->mode };
      }
   }
   return next;
}

/* Returns the regions that the outside cannot see, in order, and then NULL. */
static struct region **
size_regions(struct run *run)
{
   const struct shader *shader = run->shader;
   struct region *regions = run->regions;
   struct region **all = NEW(&scratch, struct region *, shader->num_allocations + FIRST_ALLOCATION),
                 **next = all;
   if ((shader->offset_modes & MODE_SHARED && !shader->shared_size) ||
       (shader->offset_modes & MODE_FUNCTION_TEMP && !shader->scratch_size))
      decline("shared or scratch memory of no stated size");
   regions[REGION_SHARED] = (struct region){ .size = shader->shared_size, .mode = MODE_SHARED };
   regions[REGION_SCRATCH] =
      (struct region){ .size = shader->scratch_size, .mode = MODE_FUNCTION_TEMP };
   regions[REGION_CONSTANT] =
      (struct region){ .size = shader->constant_data.length, .mode = MODE_CONSTANT };
   for (const struct instr *reg = shader->registers; reg; reg = reg->intrinsic->next_register) {
      *next = region_of_register(run, reg);
      int64_t size = register_size(reg) * (index_of(reg, INDEX_NUM_ARRAY_ELEMS) ?: 1);
      **next++ = (struct region){ .size = size, .mode = MODE_FUNCTION_TEMP };
   }
   next = size_variables(regions, shader, next);
   if (frame.shader)
      next = size_variables(regions, frame.shader, next);
   for (unsigned window = REGION_SHARED; window <= REGION_CONSTANT; window++)
      *next++ = &regions[window];
   *next = NULL;
   return all;
}

static void
fill_with_junk(uint8_t *bytes, int64_t size, const uint64_t *junk)
{
   const int64_t period = JUNK_ROWS * sizeof(*junk);
   for (int64_t at = 0; at < size; at += period)
      memcpy(bytes + at, junk, MIN(period, size - at));
}

static void
create_memory(struct run *run, int64_t shared, int64_t private)
{
   const struct inputs *inputs = run->inputs;
   int64_t external_end = run->external_end = (int64_t)inputs->count * inputs->size;
   int64_t shared_end = external_end + inputs->count * shared;
   run->sink = shared_end + run->lanes * private;
   run->data = NEW(run->arena, uint8_t, run->sink + 8);
   memcpy(run->data, inputs->data, external_end);
   if (run->is_source) {
      run->marks = ZEROED(run->arena, uint8_t, run->sink + 8);
      /* Only those of loose bytes are ever read. */
      run->details = NEW(run->arena, uint8_t, run->sink + 8);
      memset(run->marks + external_end, MARK_INDETERMINATE, run->sink - external_end);
   }
   EACH_INPUT(run, n)
      fill_with_junk(run->data + external_end + n * shared, shared, inputs->junk + n * JUNK_ROWS);
   EACH_LANE(run, n)
      fill_with_junk(run->data + shared_end + n * private, private,
                     inputs->junk + run->input_of[n] * JUNK_ROWS);
   if (run->is_source || run->shader->has_claims) {
      run->claims = ZEROED(run->arena, uint8_t, external_end);
      run->broken_claims = ZEROED(run->arena, uint8_t, inputs->count);
   }
}

static void
lay_out(struct run *run, struct region **regions)
{
   int64_t sizes[2] = { 0 }, used[2] = { 0 };
   for (struct region **region = regions; *region; region++)
      sizes[(*region)->mode == MODE_SHARED] += round_up((*region)->size, 8);
   if (sizes[0] + sizes[1] > MAX_MEMORY_BYTES)
      decline("variables that are too large");
   create_memory(run, sizes[1], sizes[0]);
   int64_t shared_end = run->external_end + run->inputs->count * sizes[1];
   for (struct region **region = regions; *region; region++) {
      bool is_shared = (*region)->mode == MODE_SHARED;
      int64_t *starts = NEW(run->arena, int64_t, run->lanes), size = sizes[is_shared];
      int64_t first = (is_shared ? run->external_end : shared_end) + used[is_shared];
      EACH_LANE(run, n)
         starts[n] = first + size * (is_shared ? run->input_of[n] : n);
      (*region)->starts = starts;
      used[is_shared] += round_up((*region)->size, 8);
   }
}

static void
set_bytes(struct run *run, const struct region *region, int64_t offset, const void *bytes,
          size_t size)
{
   EACH_LANE(run, n) {
      memcpy(run->data + region->starts[n] + offset, bytes, size);
      if (run->is_source)
         memset(run->marks + region->starts[n] + offset, 0, size);
   }
}

struct initialisation {
   struct run *run;
   const struct region *region;
   const uint32_t *words;
};

static void
initialise_leaf(const struct type *leaf, int64_t offset, void *context)
{
   struct initialisation *state = context;
   for (unsigned i = 0; i < leaf->length; i++, state->words += leaf->bits == 64 ? 2 : 1)
      set_bytes(state->run, state->region, offset + i * leaf->step, state->words,
                leaf->scalar_size);
}

static void
initialise(struct run *run, const struct variable *variables, unsigned count)
{
   for (unsigned i = 0; i < count; i++) {
      const struct variable *var = &variables[i];
      if (var->initializer) {
         struct initialisation state = { run, &run->regions[region_of_variable(run, var)],
                                         var->initializer };
         visit_leaves(var->type, 0, initialise_leaf, &state);
      }
   }
}

static const struct resource *
find_resource(const struct inputs *inputs, uint32_t mode, uint32_t descriptor_set, lane binding,
              struct name name)
{
   for (const struct resource *it = inputs->resources;
        it < inputs->resources + inputs->num_resources; it++) {
      if (it->mode == mode && it->descriptor_set == descriptor_set && it->binding == binding &&
          it->variable.length == name.length && !memcmp(it->variable.text, name.text, name.length))
         return it;
   }
   return NULL;
}

static unsigned
region_of_resource(struct run *run, const struct resource *resource)
{
   const struct inputs *inputs = run->inputs;
   unsigned number = resource - inputs->resources,
            place = FIRST_ALLOCATION + run->shader->num_allocations + number;
   if (!run->regions[place].starts) {
      int64_t *starts = NEW(run->arena, int64_t, run->lanes);
      const int64_t *in_row = inputs->starts + number * inputs->count;
      EACH_LANE(run, n)
         starts[n] = (int64_t)run->input_of[n] * inputs->size + in_row[run->input_of[n]];
      run->regions[place] = (struct region){ starts, resource->size, resource->mode };
      run->regions[place].sides = resource->sides[0] ? resource->sides : NULL;
   }
   return place;
}

static const struct name unnamed = { "", 0 };

void
allocate(struct run *run, const struct run *source)
{
   const struct shader *shader = run->shader;
   const struct inputs *inputs = run->inputs;
   run->regions = ZEROED(run->arena, struct region,
                         FIRST_ALLOCATION + shader->num_allocations + inputs->num_resources);
   lay_out(run, size_regions(run));
   run->regions[REGION_NOWHERE].starts = run->regions[REGION_GLOBAL].starts =
      (const int64_t *)run->zeros;
   run->regions[REGION_GLOBAL].mode = MODE_GLOBAL;
   const struct resource *global = find_resource(inputs, MODE_GLOBAL, 0, 0, unnamed);
   if (global)
      run->regions[REGION_GLOBAL] = run->regions[region_of_resource(run, global)];
   size_t size = inputs->count * GLOBAL_PAGES * sizeof(int64_t);
   run->pages = source ? source->pages : memset(take(run->arena, size), 0xFF, size);
   if (shader->constant_data.length)
      set_bytes(run, &run->regions[REGION_CONSTANT], 0, shader->constant_data.text,
                shader->constant_data.length);
   for (unsigned i = 0; i < shader->num_stages; i++)
      initialise(run, shader->stages[i].globals, shader->stages[i].num_globals);
}

static void
forget_region(struct run *run, const struct region *region)
{
   EACH_LANE(run, n)
      memset(run->marks + region->starts[n], MARK_INDETERMINATE, region->size);
}

/* Each call has fresh locals and registers. */
void
enter_function(struct run *run, const struct function *function)
{
   if (run->call && run->is_source) {
      for (unsigned i = 0; i < function->num_locals; i++)
         forget_region(run, &run->regions[region_of_variable(run, &function->locals[i])]);
      for (const struct instr *instr = function->blocks[0]->instrs; instr; instr = instr->next) {
         if (instr->tag == TAG_INTRINSIC && instr->intrinsic->form->action == ACTION_DECL_REG)
            forget_region(run, region_of_register(run, instr));
      }
   }
   initialise(run, function->locals, function->num_locals);
}

unsigned
region_of_variable(struct run *run, const struct variable *var)
{
   struct region *region = &run->regions[FIRST_ALLOCATION + var->number];
   if (!region->starts && is_shared_block(var)) {
      *region = (struct region){ run->regions[REGION_SHARED].starts, var->type->size, var->mode };
   } else if (!region->starts) {
      uint32_t set = var->mode & BOUND ? var->descriptor_set : 0,
               binding = var->mode & BOUND ? var->binding : 0;
      const struct resource *resource =
         find_resource(run->inputs, var->mode, set, binding, var->name)
            ?: find_resource(run->inputs, var->mode, set, binding, unnamed);
      if (!resource || !is_external(var))
         decline("a variable that the source has no memory for");
      *region = run->regions[region_of_resource(run, resource)];
      region->access = var->access;
      region->format = var->format;
   }
   return FIRST_ALLOCATION + var->number;
}

/* A target may reach by number what its source has a variable for, if it is plain which. */
static void
check_lowered_access(const struct shader *source, uint32_t mode, const struct resource *resource)
{
   if (resource && resource->is_reached_by_offset)
      return;
   for (const struct variable *var = source->variables; var; var = var->next) {
      if (var->mode == mode && (!resource || mode == MODE_IMAGE || var->type->kind == ARRAY))
         decline("a binding that may be any of the source's variables");
   }
}

unsigned
region_of_binding(struct run *run, uint32_t mode, lane binding)
{
   if (mode == MODE_CONSTANT && !run->shader->constant_data.length)
      decline("load_constant without its data");
   if (mode == MODE_GLOBAL)
      return REGION_GLOBAL;
   for (unsigned window = REGION_SHARED; window <= REGION_CONSTANT; window++) {
      if (run->regions[window].mode == mode)
         return window;
   }
   const struct resource *resource = find_resource(run->inputs, mode, 0, binding, unnamed);
   if (!run->is_source)
      check_lowered_access(run->inputs->source, mode, resource);
   return resource ? region_of_resource(run, resource) : REGION_NOWHERE;
}
