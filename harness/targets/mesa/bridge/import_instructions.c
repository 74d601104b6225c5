/* Builds instructions from the word stream. */
#include "importer.h"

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
   for (unsigned i = 0; i < info->num_indices; i++) {
      int *words = &intrinsic->const_index[info->index_map[info->indices[i]] - 1];
      words[0] = get(in);
#ifndef WITHOUT_GRAPHICS
      if (info->indices[i] == NIR_INTRINSIC_IO_SEMANTICS)
         set_semantics(intrinsic, words[0]);
      for (unsigned word = 1; word < words_of_index(info->indices[i]); word++)
         words[word] = get(in);
#endif
   }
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

void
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
