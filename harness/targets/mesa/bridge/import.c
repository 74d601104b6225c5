/* Builds a nir_shader from the word stream. nirfuzz has validated what it sends. */
#include "bridge.h"
#include "nir_control_flow.h"

/* For a function of Mesa's that has come to need one of these. */
#define THE_SHADER in->shader
#define THE_IMPL in->impl

struct pending_phi {
   nir_phi_instr *phi;
   nir_block *block;
   const uint32_t *sources;
};

struct importer {
   const uint32_t *next;
   void *scratch;
   nir_shader *shader;
   const glsl_type **types;
   nir_function **functions;
   nir_variable **variables;
   unsigned num_globals;

   nir_function_impl *impl;
   nir_block *block;
   nir_block **blocks;
   nir_def **values;
   struct pending_phi *phis;
   unsigned num_blocks, num_values, num_phis;
};

/* nirfuzz knows why this part was left out, and adds the reason. */
static inline __attribute__((noreturn)) void
refuse(const char *part)
{
   fprintf(stderr, "WITHOUT_%s\n", part);
   exit(1);
}

static uint32_t
get(struct importer *in)
{
   return *in->next++;
}

static uint64_t
get_bits(struct importer *in, unsigned bit_size)
{
   uint64_t low = get(in);
   return bit_size == 64 ? low | (uint64_t)get(in) << 32 : low;
}

/* Bytes come with a length, and end in at least one zero. */
static const char *
get_bytes(struct importer *in, unsigned *length_out)
{
   unsigned length = get(in);
   const char *bytes = (const char *)in->next;
   in->next += length / 4 + 1;
   if (length_out)
      *length_out = length;
   return bytes;
}

static nir_src
get_src(struct importer *in)
{
   unsigned number = get(in);
   if (number >= in->num_values) {
      fprintf(stderr, "a value is used above its definition\n");
      exit(1);
   }
   return nir_src_for_ssa(in->values[number]);
}

static const glsl_type *
get_struct(struct importer *in)
{
   const char *name = get_bytes(in, NULL);
   bool interface = get(in), packed = get(in);
   unsigned align = get(in), count = get(in);
   glsl_struct_field *fields = rzalloc_array(in->scratch, glsl_struct_field, count);
   for (unsigned i = 0; i < count; i++) {
      fields[i].name = get_bytes(in, NULL);
      fields[i].type = in->types[get(in)];
      fields[i].offset = get(in);
      fields[i].location = fields[i].component = -1;
   }
   if (interface)
      return glsl_interface_type(fields, count, GLSL_INTERFACE_PACKING_STD430, false, name);
   return glsl_struct_type_with_explicit_alignment(fields, count, name, packed, align);
}

static const glsl_type *
get_type(struct importer *in)
{
   enum type_tag tag = get(in);
   const uint32_t *w = in->next;
   switch (tag) {
   case TYPE_NUMERIC:
      in->next += 6;
      return glsl_simple_explicit_type(w[0], w[1], w[2], w[3], w[4], w[5]);
   case TYPE_ARRAY:
      in->next += 3;
      return glsl_array_type(in->types[w[0]], w[1], w[2]);
   case TYPE_IMAGE:
      in->next += 3;
      return glsl_image_type(w[0], w[1], w[2]);
   default:
      return get_struct(in);
   }
}

#ifndef WITHOUT_INITIALIZERS
static nir_constant *
get_initializer(struct importer *in, const glsl_type *type)
{
   nir_constant *constant = rzalloc(in->scratch, nir_constant);
   if (glsl_type_is_vector_or_scalar(type)) {
      unsigned bits = glsl_get_bit_size(type);
      for (unsigned i = 0; i < glsl_get_vector_elements(type); i++)
         constant->values[i] = nir_const_value_for_raw_uint(get_bits(in, bits), bits);
      return constant;
   }
   constant->num_elements = glsl_get_length(type);
   constant->elements = ralloc_array(in->scratch, nir_constant *, constant->num_elements);
   for (unsigned i = 0; i < constant->num_elements; i++) {
      constant->elements[i] =
         get_initializer(in, glsl_type_is_struct_or_ifc(type) ? glsl_get_struct_field(type, i)
                                                              : glsl_get_array_element(type));
   }
   return constant;
}

/* A clone makes each part own those below it, which would hide a pass that forgets one. */
static void
give_parts_to(nir_shader *shader, nir_constant *constant)
{
   for (unsigned i = 0; i < constant->num_elements; i++) {
      ralloc_steal(shader, constant->elements[i]);
      give_parts_to(shader, constant->elements[i]);
   }
}
#endif

static nir_variable *
get_variable(struct importer *in)
{
   const char *name = get_bytes(in, NULL);
   nir_variable_mode mode = get(in);
   const glsl_type *type = in->types[get(in)];
   nir_variable *var = mode == nir_var_function_temp
                          ? nir_local_variable_create(in->impl, type, name)
                          : nir_variable_create(in->shader, mode, type, name);
   var->data.access = get(in);
   var->data.descriptor_set = get(in);
   var->data.binding = get(in);
   var->data.driver_location = get(in);
   var->data.image.format = get(in);
   if (glsl_type_is_interface(glsl_without_array(type)))
      var->interface_type = glsl_without_array(type);
   if (!get(in))
      return var;

#ifndef WITHOUT_INITIALIZERS
   /* Releases differ in who owns an initialiser. A clone gets that right in each. */
   var->constant_initializer = get_initializer(in, type);
   nir_variable *owner = nir_variable_clone(var, in->shader);
   var->constant_initializer = NULL;
   if (ralloc_parent(owner->constant_initializer) == in->shader)
      give_parts_to(in->shader, owner->constant_initializer);
   exec_node_insert_after(&var->node, &owner->node);
   exec_node_remove(&var->node);
   return owner;
#else
   refuse("INITIALIZERS");
#endif
}

static unsigned
get_variables(struct importer *in, unsigned first)
{
   unsigned end = first + get(in);
   in->variables = reralloc(in->scratch, in->variables, nir_variable *, end + 1);
   for (unsigned i = first; i < end; i++)
      in->variables[i] = get_variable(in);
   return end;
}

static nir_instr *
get_alu(struct importer *in, nir_op op, unsigned width)
{
   nir_alu_instr *alu = nir_alu_instr_create(in->shader, op);
   unsigned flags = get(in);
#ifdef WITHOUT_FLOAT_FLAGS
   if (flags & ~(ALU_NO_SIGNED_WRAP | ALU_NO_UNSIGNED_WRAP))
      refuse("FLOAT_FLAGS");
#endif
   set_alu_flags(alu, flags);
   for (unsigned i = 0; i < nir_op_infos[op].num_inputs; i++) {
      unsigned used = nir_op_infos[op].input_sizes[i] ?: width;
      alu->src[i].src = get_src(in);
      uint64_t swizzle = get_bits(in, used > 8 ? 64 : 32);
      /* The other lanes keep what Mesa starts them with, and may lie past the source's end. */
      for (unsigned lane = 0; lane < used; lane++)
         alu->src[i].swizzle[lane] = swizzle >> 4 * lane & 15;
   }
   return &alu->instr;
}

static nir_instr *
get_intrinsic(struct importer *in, nir_intrinsic_op op)
{
   nir_intrinsic_instr *intrinsic = nir_intrinsic_instr_create(in->shader, op);
   const nir_intrinsic_info *info = &nir_intrinsic_infos[op];
   intrinsic->num_components = get(in);
   for (unsigned i = 0; i < info->num_srcs; i++)
      intrinsic->src[i] = get_src(in);
   for (unsigned i = 0; i < info->num_indices; i++)
      intrinsic->const_index[info->index_map[info->indices[i]] - 1] = get(in);
   return &intrinsic->instr;
}

static nir_instr *
get_deref(struct importer *in, nir_deref_type kind)
{
   nir_deref_instr *deref = nir_deref_instr_create(in->shader, kind);
   deref->modes = get(in);
   deref->type = in->types[get(in)];
   if (kind == nir_deref_type_var)
      deref->var = in->variables[get(in)];
   else
      deref->parent = get_src(in);

   if (kind == nir_deref_type_array || kind == nir_deref_type_ptr_as_array) {
      deref->arr.index = get_src(in);
#ifndef WITHOUT_IN_BOUNDS
      deref->arr.in_bounds = get(in);
#else
      get(in);
#endif
   } else if (kind == nir_deref_type_struct) {
      deref->strct.index = get(in);
   } else if (kind == nir_deref_type_cast) {
      deref->cast.ptr_stride = get(in);
      deref->cast.align_mul = get(in);
      deref->cast.align_offset = get(in);
   }
   return &deref->instr;
}

#ifndef WITHOUT_TEXTURES
static nir_instr *
get_tex(struct importer *in, nir_texop op, unsigned width)
{
   nir_tex_instr *tex = nir_tex_instr_create(in->shader, get(in));
   tex->op = op;
   for (unsigned i = 0; i < tex->num_srcs; i++) {
      tex->src[i].src_type = get(in);
      tex->src[i].src = get_src(in);
      if (tex->src[i].src_type == nir_tex_src_coord)
         tex->coord_components = tex->src[i].src.ssa->num_components;
      tex->is_shadow |= tex->src[i].src_type == nir_tex_src_comparator;
   }
   tex->is_new_style_shadow = tex->is_shadow && width == 1;
   tex->dest_type = get(in);
   tex->sampler_dim = get(in);
   tex->is_array = get(in);
   tex->texture_index = get(in);
   tex->sampler_index = get(in);
   tex->component = get(in);
   for (unsigned i = 0; i < 8; i++)
      tex->tg4_offsets[i / 2][i % 2] = get(in);
   tex->texture_non_uniform = get(in);
   tex->sampler_non_uniform = get(in);
   return &tex->instr;
}
#endif

static nir_instr *
get_jump(struct importer *in, nir_jump_type kind)
{
   nir_jump_instr *jump = nir_jump_instr_create(in->shader, kind);
#ifndef WITHOUT_GOTOS
   if (kind == nir_jump_goto || kind == nir_jump_goto_if)
      jump->target = in->blocks[get(in)];
   if (kind == nir_jump_goto_if) {
      jump->else_target = in->blocks[get(in)];
      jump->condition = get_src(in);
   }
#endif
   return &jump->instr;
}

static void
get_instr(struct importer *in, uint32_t head)
{
   unsigned width = head >> 4 & 31, bits = head >> 9 & 127, op = head >> 16;
   nir_instr *instr;
   nir_def *def = NULL;

   switch (head & 15) {
   case TAG_ALU:
      instr = get_alu(in, op, width);
      def = &nir_instr_as_alu(instr)->def;
      break;
   case TAG_INTRINSIC:
      instr = get_intrinsic(in, op);
      def = width ? &nir_instr_as_intrinsic(instr)->def : NULL;
      break;
   case TAG_DEREF:
      instr = get_deref(in, op);
      def = &nir_instr_as_deref(instr)->def;
      break;
   case TAG_TEX:
#ifndef WITHOUT_TEXTURES
      instr = get_tex(in, op, width);
      def = &nir_instr_as_tex(instr)->def;
      break;
#else
      refuse("TEXTURES");
#endif
   case TAG_CONST: {
      nir_load_const_instr *constant = nir_load_const_instr_create(in->shader, width, bits);
      for (unsigned i = 0; i < width; i++)
         constant->value[i] = nir_const_value_for_raw_uint(get_bits(in, bits), bits);
      instr = &constant->instr;
      def = &constant->def;
      break;
   }
   case TAG_UNDEF:
      instr = &nir_undef_instr_create(in->shader, width, bits)->instr;
      def = &nir_instr_as_undef(instr)->def;
      break;
   case TAG_PHI: {
      nir_phi_instr *phi = nir_phi_instr_create(in->shader);
      in->phis[in->num_phis++] = (struct pending_phi){ phi, in->block, in->next };
      in->next += 1 + 2 * in->next[0];
      instr = &phi->instr;
      def = &phi->def;
      break;
   }
   case TAG_CALL: {
#ifndef WITHOUT_CALLS
      nir_call_instr *call = nir_call_instr_create(in->shader, in->functions[get(in)]);
      for (unsigned i = 0; i < call->num_params; i++)
         call->params[i] = get_src(in);
      instr = &call->instr;
      break;
#else
      refuse("CALLS");
#endif
   }
   default:
      instr = get_jump(in, op);
   }

   if (def) {
      nir_def_init(instr, def, width, bits);
      in->values[in->num_values++] = def;
   }
   if (instr->type != nir_instr_type_phi)
      nir_instr_insert(nir_after_block(in->block), instr);
}

/* Fills the list that starts at `first`, which already holds the blocks that NIR demands. */
static void
get_list(struct importer *in, struct exec_node *first)
{
   nir_cf_node *node = exec_node_data(nir_cf_node, first, node);
   for (uint32_t head = get(in); (head & 15) != TAG_END; head = get(in)) {
      if ((head & 15) == TAG_BLOCK) {
         in->block = in->blocks[in->num_blocks++] = nir_cf_node_as_block(node);
         if (!in->impl->structured)
            node = nir_cf_node_next(node);
      } else if ((head & 15) == TAG_IF) {
         nir_if *nif = nir_if_create(in->shader);
#ifndef WITHOUT_HINTS
         nif->control = head >> 16;
#endif
         nif->condition = get_src(in);
         nir_cf_node_insert(nir_after_block(in->block), &nif->cf_node);
         get_list(in, exec_list_get_head(&nif->then_list));
         get_list(in, exec_list_get_head(&nif->else_list));
         node = nir_cf_node_next(&nif->cf_node);
      } else if ((head & 15) == TAG_LOOP) {
         nir_loop *loop = nir_loop_create(in->shader);
         bool has_continue_construct = get(in);
#ifndef WITHOUT_HINTS
         loop->control = head >> 16;
#endif
         nir_cf_node_insert(nir_after_block(in->block), &loop->cf_node);
         if (has_continue_construct) {
#ifndef WITHOUT_CONTINUE_CONSTRUCTS
            nir_loop_add_continue_construct(loop);
#else
            refuse("CONTINUE_CONSTRUCTS");
#endif
         }
         get_list(in, exec_list_get_head(&loop->body));
         if (has_continue_construct)
            get_list(in, exec_list_get_head(&loop->continue_list));
         node = nir_cf_node_next(&loop->cf_node);
      } else {
         get_instr(in, head);
      }
   }
}

/* Phis go in last: Mesa's control-flow helpers would otherwise edit their sources. */
static void
insert_phis(struct importer *in)
{
   while (in->num_phis) {
      const struct pending_phi *pending = &in->phis[--in->num_phis];
      const uint32_t *source = pending->sources + 1;
      for (unsigned i = 0; i < pending->sources[0]; i++, source += 2)
         nir_phi_instr_add_src(pending->phi, in->blocks[source[0]], in->values[source[1]]);
      nir_instr_insert(nir_before_block(pending->block), &pending->phi->instr);
   }
}

static void
get_body(struct importer *in, nir_function_impl *impl)
{
   in->impl = impl;
   get_variables(in, in->num_globals);
   impl->structured = get(in);
   unsigned num_blocks = get(in), num_values = get(in);
   in->blocks = ralloc_array(in->scratch, nir_block *, num_blocks + 1);
   in->values = ralloc_array(in->scratch, nir_def *, num_values);
   in->phis = ralloc_array(in->scratch, struct pending_phi, num_values);
   in->num_blocks = in->num_values = 0;
   in->blocks[num_blocks] = impl->end_block;

#ifndef WITHOUT_GOTOS
   for (unsigned i = 1; !impl->structured && i < num_blocks; i++) {
      in->blocks[i] = nir_block_create(in->shader);
      in->blocks[i]->cf_node.parent = &impl->cf_node;
      exec_list_push_tail(&impl->body, &in->blocks[i]->cf_node.node);
   }
#else
   if (!impl->structured)
      refuse("GOTOS");
#endif
   get_list(in, exec_list_get_head(&impl->body));
   insert_phis(in);
#ifndef WITHOUT_GOTOS
   /* Mesa wants the blocks of unstructured code indexed and in reverse postorder. */
   if (!impl->structured)
      nir_sort_unstructured_blocks(impl);
#endif
}

static void
get_header(struct importer *in)
{
   nir_shader *shader = in->shader;
   shader->info.name = ralloc_strdup(shader, get_bytes(in, NULL));
   shader->info.internal = false;
   for (unsigned axis = 0; axis < 3; axis++)
      shader->info.workgroup_size[axis] = get(in);
   shader->info.num_ubos = get(in);
   shader->info.num_ssbos = get(in);
   shader->info.num_images = get(in);
   shader->info.shared_size = get(in);
   shader->scratch_size = get(in);
   shader->info.float_controls_execution_mode = get(in);
   const char *data = get_bytes(in, &shader->constant_data_size);
   if (shader->constant_data_size) {
      shader->constant_data = ralloc_size(shader, shader->constant_data_size);
      memcpy(shader->constant_data, data, shader->constant_data_size);
   }
}

static nir_function *
get_function(struct importer *in)
{
   nir_function *function = nir_function_create(in->shader, get_bytes(in, NULL));
   function->is_entrypoint = get(in);
   if (get(in))
      nir_function_impl_create(function);
   function->num_params = get(in);
   function->params = rzalloc_array(in->shader, nir_parameter, function->num_params);
   for (unsigned i = 0; i < function->num_params; i++) {
      function->params[i].bit_size = get(in);
      function->params[i].num_components = get(in);
   }
   return function;
}

nir_shader *
import_shader(const uint32_t *stream, const nir_shader_compiler_options *options)
{
   /* This helper's signature has been stable, and it sets whatever defaults validation wants. */
   nir_builder builder = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, options, "nirfuzz");
   exec_node_remove(&builder.impl->function->node);
   struct importer in = { .next = stream,
                          .scratch = ralloc_context(NULL),
                          .shader = builder.shader };

   unsigned type_words = get(&in);
   const uint32_t *types_end = in.next + type_words;
   in.types = ralloc_array(in.scratch, const glsl_type *, type_words);
   for (unsigned i = 0; in.next < types_end; i++)
      in.types[i] = get_type(&in);

   get_header(&in);
   in.num_globals = get_variables(&in, 0);

   unsigned num_functions = get(&in);
   in.functions = ralloc_array(in.scratch, nir_function *, num_functions);
   for (unsigned i = 0; i < num_functions; i++)
      in.functions[i] = get_function(&in);
   for (unsigned i = 0; i < num_functions; i++) {
      if (in.functions[i]->impl)
         get_body(&in, in.functions[i]->impl);
   }

   ralloc_free(in.scratch);
   return in.shader;
}
