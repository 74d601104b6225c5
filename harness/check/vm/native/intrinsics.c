/* Executes intrinsics. Those that address memory by offset are here, and the rest are handed on. */
#include "run.h"

/* The start of the buffer, image or window that `instr` reaches. */
static struct pointer
base_of(struct run *run, const struct instr *instr, const flag *mask)
{
   uint32_t mode = instr->intrinsic->form->mode;
   const struct instr *block = source(instr, ROLE_BLOCK);
   if (source(instr, ROLE_DEREF))
      return pointer_of(run, instr->srcs[0], mask);
   lane *regions = new_rows(run, 1);
   const lane *bindings = block ? bits_of(run, block, 0) : run->zeros;
   if (block && block->width > 1)
      decline("a descriptor");
   if (!block || block->tag == TAG_CONST) {
      fill(run, regions, region_of_binding(run, mode, bindings[0]));
   } else {
      require_defined(run, block, mask, "a binding is undefined", 1);
      EACH_LANE(run, n)
         regions[n] = mask[n] ? region_of_binding(run, mode, bindings[n]) : REGION_NOWHERE;
   }
   return (struct pointer){ run->zeros, regions };
}

static struct pointer
address_of(struct run *run, const struct instr *instr, const flag *mask)
{
   const struct form *form = instr->intrinsic->form;
   const struct instr *offset = source(instr, ROLE_OFFSET);
   const lane *regions = base_of(run, instr, mask).regions, *given = bits_of(run, offset, 0);
   require_defined(run, offset, mask, "an address is undefined", 1);

   lane *restrict offsets = new_rows(run, 1), broken = 0;
   const lane shift = below(index_of(instr, INDEX_OFFSET_SHIFT), 32),
              base = index_of(instr, INDEX_BASE);
   const lane multiple = index_of(instr, INDEX_ALIGN_MUL)
                            ?: form->action == ACTION_ATOMIC ? MAX(instr->bits / 8, 1)
                                                             : 1;
   const lane remainder = index_of(instr, INDEX_ALIGN_OFFSET) % multiple,
              all = ones(base ? 32 : 64);
   EACH_LANE(run, n) {
      offsets[n] = ((given[n] << shift) + base) & all;
      broken |= (offsets[n] & (multiple - 1)) ^ remainder;
   }
   if (run->tally)
      tally_range(run, instr, offsets, mask);
   for (size_t n = 0; broken && n < run->lanes; n++) {
      if (!mask[n] || (offsets[n] & (multiple - 1)) == remainder)
         continue;
      if (run->is_source || form->action != ACTION_LOAD)
         stop(run, n, form->misalignment);
      else
         offsets[n] ^= FAR_OUTSIDE;
   }
   return (struct pointer){ offsets, regions };
}

static void
load_or_store(struct run *run, const struct instr *instr, struct pointer pointer, int64_t step,
              bool is_boolean, const flag *mask, struct value *out)
{
   if (source(instr, ROLE_VALUE)) {
      store_value(run, instr, pointer, step, mask, is_boolean);
      return;
   }
   struct offsets offsets = spaced(step, ones(instr->width));
   (is_boolean ? load_booleans : load)(run, instr, pointer, offsets, instr->bits, mask,
                                       index_of(instr, INDEX_ACCESS), out);
}

static void
query_size(struct run *run, const struct instr *instr, struct pointer pointer, struct value *out)
{
   const struct type *array = instr->srcs[0]->tag == TAG_DEREF ? instr->srcs[0]->deref->type : NULL;
   int64_t unit = array && array->kind == ARRAY ? array->step ?: 1 : 1;
   EACH_LANE(run, n) {
      lane region = pointer.regions[n];
      int64_t rest = (region == REGION_GLOBAL ? 0 : run->regions[region].size) - pointer.offsets[n];
      out->bits[n] = MAX(rest, 0) / unit & ones(instr->bits);
   }
}

static void
access_memory(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   const struct form *form = instr->intrinsic->form;
   bool by_offset = source(instr, ROLE_OFFSET);
   struct pointer pointer = by_offset ? address_of(run, instr, mask) : base_of(run, instr, mask);
   if (form->mode == MODE_IMAGE) {
      access_image(run, instr, pointer, mask, out);
   } else if (form->action == ACTION_SIZE) {
      query_size(run, instr, pointer, out);
   } else if (form->action == ACTION_ATOMIC) {
      atomic(run, instr, pointer, mask, out);
   } else if (by_offset) {
      load_or_store(run, instr, pointer, (source(instr, ROLE_VALUE) ?: instr)->bits / 8, false,
                    mask, out);
   } else {
      const struct type *leaf = instr->srcs[0]->deref->type;
      load_or_store(run, instr, pointer, leaf->step, leaf->bits == 1, mask, out);
   }
   const struct instr *block = source(instr, ROLE_BLOCK);
   if (block && !(index_of(instr, INDEX_ACCESS) & ACCESS_NON_UNIFORM))
      require_uniform(run, instr, block, mask, form->is_eliminable ? out : NULL);
}

static void
access_register(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   const struct instr *reg = source(instr, ROLE_REG), *index = source(instr, ROLE_INDEX);
   if (reg->tag != TAG_INTRINSIC || reg->intrinsic->form->action != ACTION_DECL_REG ||
       !register_size(reg))
      decline("an access to something that is no register");
   if (index_of(instr, INDEX_LEGACY_FABS) || index_of(instr, INDEX_LEGACY_FNEG) ||
       index_of(instr, INDEX_LEGACY_FSAT))
      decline("a register access with a legacy modifier");
   if (index)
      require_defined(run, index, mask, "a register's index is undefined", 1);
   const lane *elements = index ? bits_of(run, index, 0) : run->zeros, size = register_size(reg);
   lane *offsets = new_rows(run, 1);
   EACH_LANE(run, n)
      offsets[n] = (uint32_t)(index_of(instr, INDEX_BASE) + elements[n]) * size;
   struct pointer pointer = { offsets, fill(run, new_rows(run, 1),
                                            FIRST_ALLOCATION + reg->intrinsic->number) };
   int64_t step = size / index_of(reg, INDEX_NUM_COMPONENTS);
   load_or_store(run, instr, pointer, step, index_of(reg, INDEX_BIT_SIZE) == 1, mask, out);
}

static lane
system_value(const struct run *run, unsigned name, unsigned axis, size_t n)
{
   const uint32_t *sizes = run->shader->workgroup_size;
   unsigned x = sizes[0] ?: 1, y = sizes[1] ?: 1, size = sizes[axis] ?: 1,
            index = n % run->invocations;
   lane position = axis == 0 ? index % x : axis == 1 ? index / x % y : index / (x * y);
   lane group = run->inputs->workgroup[axis * run->inputs->count + run->input_of[n]];
   switch (name) {
   case NAME_LOAD_LOCAL_INVOCATION_INDEX:
      return index;
   case NAME_LOAD_LOCAL_INVOCATION_ID:
      return position;
   case NAME_LOAD_GLOBAL_INVOCATION_ID:
      return group * size + position;
   case NAME_LOAD_WORKGROUP_ID:
      return group;
   case NAME_LOAD_NUM_WORKGROUPS:
      return MAX(group + 1, WORKGROUPS);
   case NAME_LOAD_WORKGROUP_SIZE:
      return size;
   case NAME_LOAD_BASE_WORKGROUP_ID:
   case NAME_LOAD_BASE_GLOBAL_INVOCATION_ID:
      return 0;
   default:
      decline("an unknown system value");
   }
}

static void
load_parameter(struct run *run, const struct instr *instr, struct value *out)
{
   if (!run->call)
      decline("a parameter of the entry point");
   const struct instr *call = run->call->instr;
   uint32_t number = index_of(instr, INDEX_PARAM_IDX);
   const struct instr *argument = call->routine
                                     ? call->arguments[below(number, call->num_arguments)]
                                     : call->srcs[below(number, call->num_srcs)];
   const struct value *value = &run->call->values[argument->number];
   if (argument->width != instr->width || !value->bits)
      decline("a parameter of another width, or with no value");
   copy_value(run, out, value, instr->width);
}

void
execute_intrinsic(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   const struct form *form = instr->intrinsic->form;
   switch (form->action) {
   case ACTION_LOAD:
   case ACTION_STORE:
   case ACTION_ATOMIC:
   case ACTION_SIZE:
      access_memory(run, instr, mask, out);
      break;
   case ACTION_COPY:
      copy_deref(run, instr, mask);
      break;
   case ACTION_MEMCPY:
      memcpy_deref(run, instr, mask);
      break;
   case ACTION_BARRIER:
      if (run->races && run->shader->has_fixed_subgroups &&
          (index_of(instr, INDEX_EXECUTION_SCOPE) == SCOPE_SUBGROUP ||
           index_of(instr, INDEX_MEMORY_SCOPE) == SCOPE_SUBGROUP))
         decline("a barrier for a subgroup of a fixed size");
      if (run->races)
         record_barrier(run, instr, mask);
      break;
   case ACTION_DECL_REG:
      fill(run, out->bits, 0);
      fill(run, out->regions, FIRST_ALLOCATION + instr->intrinsic->number);
      out->space = LOCAL_POINTER;
      break;
   case ACTION_LOAD_REG:
   case ACTION_STORE_REG:
      access_register(run, instr, mask, out);
      break;
   case ACTION_PARAM:
      load_parameter(run, instr, out);
      break;
   case ACTION_SYSTEM_VALUE:
      for (unsigned axis = 0; axis < instr->width; axis++)
         EACH_LANE(run, n)
            out->bits[axis * run->stride + n] =
               system_value(run, form->name, below(axis, 3), n) & ones(instr->bits);
      break;
   case ACTION_SUBGROUP:
      execute_subgroup(run, instr, mask, out);
      break;
   case ACTION_NOP:
      break;
   default:
      decline("an unknown kind of intrinsic");
   }
}
