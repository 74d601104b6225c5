/* Writes a valid nir_shader to the word stream.
 *
 * It leaves the shader untouched, down to its indices and metadata, so that the next pass sees
 * what it would see in a driver. Equal shaders give equal words.
 */
#include "bridge.h"
#include "util/hash_table.h"

struct exporter {
   struct words *out;
   struct words types;
   /* The number of each type, variable, function and block. */
   struct hash_table *numbers;
   unsigned num_types, num_globals, num_blocks, num_values;
   unsigned *value_numbers;
   bool is_compute;
};

static void
set_number(struct exporter *ex, const void *object, unsigned number)
{
   _mesa_hash_table_insert(ex->numbers, object, (void *)(uintptr_t)number);
}

static unsigned
number_of(struct exporter *ex, const void *object)
{
   return (uintptr_t)_mesa_hash_table_search(ex->numbers, object)->data;
}

static void
put_bits(struct words *out, uint64_t value, unsigned bit_size)
{
   put(out, value);
   if (bit_size == 64)
      put(out, value >> 32);
}

static void
put_bytes(struct words *out, const void *bytes, unsigned length)
{
   put(out, length);
   uint32_t *words = words_extend(out, length / 4 + 1);
   words[length / 4] = 0;
   if (length)
      memcpy(words, bytes, length);
}

void
put_name(struct words *out, const char *name)
{
   put_bytes(out, name, name ? strlen(name) : 0);
}

static unsigned
type_number(struct exporter *ex, const glsl_type *type)
{
   if (_mesa_hash_table_search(ex->numbers, type))
      return number_of(ex, type);

   struct words *out = &ex->types;
   if (glsl_type_is_array(type)) {
      PUT_ALL(out, TYPE_ARRAY, type_number(ex, type->fields.array), type->length,
              type->explicit_stride);
   } else if (glsl_type_is_struct_or_ifc(type)) {
      const glsl_struct_field *fields = type->fields.structure;
      for (unsigned i = 0; i < type->length; i++)
         type_number(ex, fields[i].type);
      put(out, TYPE_STRUCT);
      put_name(out, glsl_get_type_name(type));
      PUT_ALL(out, glsl_type_is_interface(type), type->packed, type->explicit_alignment,
              type->length);
      for (unsigned i = 0; i < type->length; i++) {
         put_name(out, fields[i].name);
         PUT_ALL(out, number_of(ex, fields[i].type), fields[i].offset);
      }
   } else if (glsl_type_is_image(type)) {
      PUT_ALL(out, TYPE_IMAGE, type->sampler_dimensionality, type->sampler_array,
              type->sampled_type);
   } else if (glsl_type_is_numeric(type) || glsl_type_is_boolean(type)) {
      PUT_ALL(out, TYPE_NUMERIC, type->base_type, type->vector_elements, type->matrix_columns,
              type->explicit_stride, type->interface_row_major, type->explicit_alignment);
   } else {
      put(out, TYPE_OPAQUE);
      put_name(out, glsl_get_type_name(type));
   }
   set_number(ex, type, ex->num_types);
   return ex->num_types++;
}

static void
put_initializer(struct exporter *ex, const nir_constant *constant, const glsl_type *type)
{
   if (glsl_type_is_vector_or_scalar(type)) {
      unsigned bits = glsl_get_bit_size(type);
      for (unsigned i = 0; i < glsl_get_vector_elements(type); i++)
         put_bits(ex->out, nir_const_value_as_uint(constant->values[i], bits), bits);
      return;
   }
   for (unsigned i = 0; i < constant->num_elements; i++) {
      put_initializer(ex, constant->elements[i],
                      glsl_type_is_struct_or_ifc(type) ? glsl_get_struct_field(type, i)
                                                       : glsl_get_array_element(type));
   }
}

static unsigned
put_variables(struct exporter *ex, struct exec_list *variables, unsigned number)
{
   put(ex->out, exec_list_length(variables));
   nir_foreach_variable_in_list(var, variables) {
      set_number(ex, var, number++);
      put_name(ex->out, var->name);
      PUT_ALL(ex->out, var->data.mode, type_number(ex, var->type), var->data.access,
              var->data.descriptor_set, var->data.binding, var->data.driver_location);
#ifndef WITHOUT_GRAPHICS
      if (var->data.mode & STAGE_IO && !ex->is_compute)
         put_slot(var, ex->out);
#endif
      PUT_ALL(ex->out,
              glsl_type_is_image(glsl_without_array(var->type)) ? var->data.image.format
                                                                : PIPE_FORMAT_NONE,
              var->constant_initializer != NULL);
      if (var->constant_initializer)
         put_initializer(ex, var->constant_initializer, var->type);
   }
   return number;
}

static void
put_head(struct exporter *ex, enum tag tag, unsigned op, const nir_def *def)
{
   put(ex->out, tag | (def ? def->num_components << 4 | def->bit_size << 9 : 0) | op << 16);
}

static void
put_src(struct exporter *ex, const nir_src *src)
{
   put(ex->out, ex->value_numbers[src->ssa->index]);
}

static void
put_alu(struct exporter *ex, const nir_alu_instr *alu)
{
   put_head(ex, TAG_ALU, alu->op, &alu->def);
   put(ex->out, get_alu_flags(alu));
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      unsigned used = nir_op_infos[alu->op].input_sizes[i] ?: alu->def.num_components;
      uint64_t swizzle = 0;
      for (unsigned lane = 0; lane < used; lane++)
         swizzle |= (uint64_t)alu->src[i].swizzle[lane] << 4 * lane;
      put_src(ex, &alu->src[i].src);
      put_bits(ex->out, swizzle, used > 8 ? 64 : 32);
   }
}

static void
put_index(struct exporter *ex, const nir_intrinsic_instr *intrinsic, unsigned index)
{
   const nir_intrinsic_info *info = &nir_intrinsic_infos[intrinsic->intrinsic];
   const int *words = &intrinsic->const_index[info->index_map[index] - 1];
   uint32_t value = words[0];
#ifndef WITHOUT_GRAPHICS
   if (index == NIR_INTRINSIC_IO_SEMANTICS)
      value = semantics_word(intrinsic);
#endif
#if HAVE_SPLIT_BARRIERS
   /* A barrier that both arrives and waits is the same as one that names neither. */
   const uint32_t both = NIR_MEMORY_CONTROL_ARRIVE | NIR_MEMORY_CONTROL_WAIT;
   if (index == NIR_INTRINSIC_MEMORY_SEMANTICS && (value & both) == both)
      value &= ~both;
#endif
   put(ex->out, value);
#ifndef WITHOUT_GRAPHICS
   for (unsigned i = 1; i < words_of_index(index); i++)
      put(ex->out, words[i]);
#endif
}

static void
put_intrinsic(struct exporter *ex, const nir_intrinsic_instr *intrinsic)
{
   const nir_intrinsic_info *info = &nir_intrinsic_infos[intrinsic->intrinsic];
   put_head(ex, TAG_INTRINSIC, intrinsic->intrinsic, info->has_dest ? &intrinsic->def : NULL);
   put(ex->out, intrinsic->num_components);
   for (unsigned i = 0; i < info->num_srcs; i++)
      put_src(ex, &intrinsic->src[i]);
   for (unsigned i = 0; i < info->num_indices; i++)
      put_index(ex, intrinsic, info->indices[i]);
}

static void
put_deref(struct exporter *ex, const nir_deref_instr *deref)
{
   nir_deref_type kind = deref->deref_type;
   put_head(ex, TAG_DEREF, kind, &deref->def);
   PUT_ALL(ex->out, deref->modes, type_number(ex, deref->type));
   if (kind == nir_deref_type_var)
      put(ex->out, number_of(ex, deref->var));
   else
      put_src(ex, &deref->parent);

   if (kind == nir_deref_type_array || kind == nir_deref_type_ptr_as_array) {
      put_src(ex, &deref->arr.index);
#ifndef WITHOUT_IN_BOUNDS
      put(ex->out, deref->arr.in_bounds);
#else
      put(ex->out, false);
#endif
   } else if (kind == nir_deref_type_struct) {
      put(ex->out, deref->strct.index);
   } else if (kind == nir_deref_type_cast) {
      PUT_ALL(ex->out, deref->cast.ptr_stride, deref->cast.align_mul, deref->cast.align_offset);
   }
}

#ifndef WITHOUT_TEXTURES
static void
put_tex(struct exporter *ex, const nir_tex_instr *tex)
{
   put_head(ex, TAG_TEX, tex->op, &tex->def);
   put(ex->out, tex->num_srcs);
   for (unsigned i = 0; i < tex->num_srcs; i++) {
      put(ex->out, tex->src[i].src_type);
      put_src(ex, &tex->src[i].src);
   }
   PUT_ALL(ex->out, tex->dest_type, tex->sampler_dim, tex->is_array, tex->texture_index,
           tex->sampler_index, tex->component);
   for (unsigned i = 0; i < 8; i++)
      put(ex->out, tex->tg4_offsets[i / 2][i % 2]);
   /* Only a driver's shaders have what the higher bits say. */
   PUT_ALL(ex->out, tex->texture_non_uniform | tex->backend_flags << 1,
           tex->sampler_non_uniform | tex->is_sparse << 1 | tex->array_is_lowered_cube << 2 |
              tex->is_gather_implicit_lod << 3);
}
#endif

static int
by_first_word(const void *a, const void *b)
{
   return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void
put_phi(struct exporter *ex, nir_phi_instr *phi)
{
   unsigned count = exec_list_length(&phi->srcs);
   put_head(ex, TAG_PHI, 0, &phi->def);
   put(ex->out, count);
   nir_foreach_phi_src(source, phi) {
      put(ex->out, number_of(ex, source->pred));
      put_src(ex, &source->src);
   }
   qsort(ex->out->data + ex->out->count - 2 * count, count, 2 * sizeof(uint32_t), by_first_word);
}

static void
put_jump(struct exporter *ex, const nir_jump_instr *jump)
{
   put_head(ex, TAG_JUMP, jump->type, NULL);
   if (jump->target)
      put(ex->out, number_of(ex, jump->target));
   if (jump->else_target) {
      put(ex->out, number_of(ex, jump->else_target));
      put_src(ex, &jump->condition);
   }
}

static void
put_instr(struct exporter *ex, nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_alu:
      put_alu(ex, nir_instr_as_alu(instr));
      break;
   case nir_instr_type_intrinsic:
      put_intrinsic(ex, nir_instr_as_intrinsic(instr));
      break;
   case nir_instr_type_deref:
      put_deref(ex, nir_instr_as_deref(instr));
      break;
#ifndef WITHOUT_TEXTURES
   case nir_instr_type_tex:
      put_tex(ex, nir_instr_as_tex(instr));
      break;
#endif
   case nir_instr_type_phi:
      put_phi(ex, nir_instr_as_phi(instr));
      break;
   case nir_instr_type_jump:
      put_jump(ex, nir_instr_as_jump(instr));
      break;
   case nir_instr_type_undef:
      put_head(ex, TAG_UNDEF, 0, &nir_instr_as_undef(instr)->def);
      break;
   case nir_instr_type_load_const: {
      const nir_load_const_instr *constant = nir_instr_as_load_const(instr);
      unsigned bits = constant->def.bit_size;
      put_head(ex, TAG_CONST, 0, &constant->def);
      for (unsigned i = 0; i < constant->def.num_components; i++)
         put_bits(ex->out, nir_const_value_as_uint(constant->value[i], bits), bits);
      break;
   }
#ifndef WITHOUT_CALLS
   case nir_instr_type_call: {
      const nir_call_instr *call = nir_instr_as_call(instr);
      put_head(ex, TAG_CALL, 0, NULL);
      put(ex->out, number_of(ex, call->callee));
      for (unsigned i = 0; i < call->num_params; i++)
         put_src(ex, &call->params[i]);
      break;
   }
#endif
   default:
      put_head(ex, TAG_UNKNOWN, 0, NULL);
      put_name(ex->out, "a new kind of instruction");
   }
}

static void
put_list(struct exporter *ex, struct exec_list *list)
{
   foreach_list_typed(nir_cf_node, node, node, list) {
      if (node->type == nir_cf_node_block) {
         put_head(ex, TAG_BLOCK, 0, NULL);
         nir_foreach_instr(instr, nir_cf_node_as_block(node))
            put_instr(ex, instr);
      } else if (node->type == nir_cf_node_if) {
         nir_if *nif = nir_cf_node_as_if(node);
#ifndef WITHOUT_HINTS
         put_head(ex, TAG_IF, nif->control, NULL);
#else
         put_head(ex, TAG_IF, 0, NULL);
#endif
         put_src(ex, &nif->condition);
         put_list(ex, &nif->then_list);
         put_list(ex, &nif->else_list);
      } else {
         nir_loop *loop = nir_cf_node_as_loop(node);
#ifndef WITHOUT_HINTS
         put_head(ex, TAG_LOOP, loop->control, NULL);
#else
         put_head(ex, TAG_LOOP, 0, NULL);
#endif
         put(ex->out, nir_loop_has_continue_construct(loop));
         put_list(ex, &loop->body);
         if (nir_loop_has_continue_construct(loop))
            put_list(ex, &loop->continue_list);
      }
   }
   put_head(ex, TAG_END, 0, NULL);
}

static void
put_body(struct exporter *ex, nir_function_impl *impl)
{
   put_variables(ex, &impl->locals, ex->num_globals);
   ex->value_numbers = ralloc_array(ex->numbers, unsigned, impl->ssa_alloc);
   ex->num_blocks = ex->num_values = 0;
   nir_foreach_block_unstructured(block, impl) {
      set_number(ex, block, ex->num_blocks++);
      nir_foreach_instr(instr, block) {
         nir_def *def = nir_instr_def(instr);
         if (def)
            ex->value_numbers[def->index] = ex->num_values++;
      }
   }
   set_number(ex, impl->end_block, ex->num_blocks);
   PUT_ALL(ex->out, impl->structured, ex->num_blocks, ex->num_values);
   put_list(ex, &impl->body);
}

static unsigned
fixed_subgroup_size(const nir_shader *shader)
{
   unsigned size = 0;
#ifndef WITHOUT_SUBGROUP_SIZES
#if !HAVE_SUBGROUP_SIZE_ENUM
   if (shader->info.min_subgroup_size == shader->info.max_subgroup_size)
      size = shader->info.max_subgroup_size;
#else
   if (shader->info.subgroup_size >= SUBGROUP_SIZE_REQUIRE_4)
      size = shader->info.subgroup_size;
#endif
#endif
   return size;
}

static void
put_shader(struct exporter *ex, nir_shader *shader)
{
   const shader_info *info = &shader->info;
   bool is_compute = ex->is_compute = info->stage == MESA_SHADER_COMPUTE;
   put(ex->out, info->stage);
#ifndef WITHOUT_GRAPHICS
   if (!is_compute)
      put_stage_info(info, ex->out);
#endif
   put_name(ex->out, info->name);
   for (unsigned axis = 0; axis < 3; axis++)
      put(ex->out, is_compute ? info->workgroup_size[axis] : 1);
   put(ex->out, fixed_subgroup_size(shader));
   PUT_ALL(ex->out, info->num_ubos, info->num_ssbos, info->num_images, info->shared_size,
           shader->scratch_size, info->float_controls_execution_mode);
   put_bytes(ex->out, shader->constant_data, shader->constant_data_size);
   ex->num_globals = put_variables(ex, &shader->variables, 0);

   unsigned num_functions = 0;
   put(ex->out, exec_list_length(&shader->functions));
   nir_foreach_function(function, shader) {
      set_number(ex, function, num_functions++);
      put_name(ex->out, function->name);
      PUT_ALL(ex->out, function->is_entrypoint, function->impl != NULL, function->num_params);
      for (unsigned i = 0; i < function->num_params; i++)
         PUT_ALL(ex->out, function->params[i].bit_size, function->params[i].num_components);
   }
   nir_foreach_function(function, shader) {
      if (function->impl)
         put_body(ex, function->impl);
   }
}

void
export_pipeline(const struct pipeline *pipeline, struct words *out)
{
   struct words code = { 0 };
   struct exporter ex = { .out = &code, .numbers = _mesa_pointer_hash_table_create(NULL) };
   for (unsigned i = 0; i < pipeline->count; i++) {
      put_shader(&ex, pipeline->stages[i]);
      put(&code, i + 1 < pipeline->count);
   }

   out->count = 0;
   put(out, ex.types.count);
   words_append(out, &ex.types);
   words_append(out, &code);

   free(code.data);
   free(ex.types.data);
   ralloc_free(ex.numbers);
}
