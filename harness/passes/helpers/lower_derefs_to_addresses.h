#include "nir_builder.h"

struct pointer_form {
   nir_variable_mode modes;
   nir_address_format format;
};

/* What a front end would have made for the start of a buffer, or for an address. */
static inline nir_def *
pointer_in_format(nir_builder *b, nir_deref_instr *root, nir_address_format format)
{
   nir_def *zero = nir_imm_int(b, 0);
   if (root->deref_type == nir_deref_type_var) {
      nir_def *binding = nir_imm_int(b, root->var->data.binding);
      return format == nir_address_format_32bit_index_offset_pack64
                ? nir_pack_64_2x32_split(b, zero, binding)
                : nir_pad_vector_imm_int(b, binding, 0, nir_address_format_num_components(format));
   }
   if (nir_address_format_num_components(format) == root->parent.ssa->num_components)
      return root->parent.ssa;
   /* The bound is just enough, so that a test which is too strict shows. */
   nir_def *halves = nir_unpack_64_2x32(b, root->parent.ssa);
   return nir_vec4(b, nir_channel(b, halves, 0), nir_channel(b, halves, 1),
                   nir_imm_int(b, glsl_get_explicit_size(root->type, false)), zero);
}

/* An access by offset has no variable whose flags could hold for it. */
static inline bool
inherit_access(nir_builder *b, nir_intrinsic_instr *access, void *data)
{
   nir_deref_instr *deref =
      nir_intrinsic_has_access(access) ? nir_src_as_deref(access->src[0]) : NULL;
   if (!deref || !(deref->modes & ((struct pointer_form *)data)->modes))
      return false;
   while (nir_deref_instr_parent(deref))
      deref = nir_deref_instr_parent(deref);
   if (deref->deref_type == nir_deref_type_var)
      nir_intrinsic_set_access(access, (enum gl_access_qualifier)(nir_intrinsic_access(access) |
                                                                  deref->var->data.access));
   return false;
}

static inline bool
reshape_pointer(nir_builder *b, nir_instr *instr, void *data)
{
   const struct pointer_form *form = (const struct pointer_form *)data;
   nir_deref_instr *deref = instr->type == nir_instr_type_deref ? nir_instr_as_deref(instr) : NULL;
   if (!deref || !(deref->modes & form->modes))
      return false;
   b->cursor = nir_before_instr(instr);
   if (!nir_deref_instr_parent(deref)) {
      nir_def *pointer = pointer_in_format(b, deref, form->format);
      if (deref->deref_type == nir_deref_type_var) {
         nir_def_replace(&deref->def,
                         &nir_build_deref_cast(b, pointer, deref->modes, deref->type, 0)->def);
         return true;
      }
      nir_src_rewrite(&deref->parent, pointer);
   }
   deref->def.bit_size = nir_address_format_bit_size(form->format);
   deref->def.num_components = nir_address_format_num_components(form->format);
   if (deref->deref_type == nir_deref_type_array ||
       deref->deref_type == nir_deref_type_ptr_as_array)
      nir_src_rewrite(&deref->arr.index, nir_i2iN(b, deref->arr.index.ssa, deref->def.bit_size));
   if (form->format == nir_address_format_62bit_generic)
      deref->modes = nir_var_mem_generic;
   return true;
}

static inline bool
lower_pointers(nir_shader *shader, unsigned modes, nir_address_format format)
{
   struct pointer_form form = { (nir_variable_mode)modes, format };
   nir_shader_intrinsics_pass(shader, inherit_access, nir_metadata_all, &form);
   if (!nir_shader_instructions_pass(shader, reshape_pointer, nir_metadata_none, &form))
      return false;
   if (format == nir_address_format_62bit_generic)
      form.modes = nir_var_mem_generic;
   return nir_lower_explicit_io(shader, form.modes, format);
}

/* The front end has chosen the format of a pointer that comes from a descriptor. */
static inline bool
follow_descriptors(nir_builder *b, nir_intrinsic_instr *instr, void *data)
{
   const nir_address_format by_width[] = {
      nir_address_format_32bit_index_offset_pack64,
      nir_address_format_32bit_index_offset,
      nir_address_format_vec2_index_32bit_offset,
      nir_address_format_64bit_bounded_global,
   };
   if (instr->intrinsic == nir_intrinsic_vulkan_resource_index ||
       instr->intrinsic == nir_intrinsic_load_vulkan_descriptor)
      *(nir_address_format *)data = by_width[MIN2(instr->def.num_components, 4) - 1];
   return false;
}

/* Variables get their places first. Buffers and global memory have their layout already. */
static inline bool
lower_derefs_to_addresses(nir_shader *shader, nir_variable_mode modes, unsigned style)
{
   const nir_address_format of_globals[] = {
      nir_address_format_64bit_global,
      nir_address_format_64bit_global_32bit_offset,
      nir_address_format_64bit_bounded_global,
      nir_address_format_62bit_generic,
   };
   const unsigned private_modes = nir_var_function_temp | nir_var_shader_temp | nir_var_mem_shared;
   nir_variable_mode windows = (nir_variable_mode)(modes & private_modes);
   nir_address_format of_buffers = style & 1 ? nir_address_format_32bit_index_offset_pack64
                                             : nir_address_format_32bit_index_offset;
   nir_shader_intrinsics_pass(shader, follow_descriptors, nir_metadata_all, &of_buffers);
   bool progress = false;
   if (windows)
      progress |=
         nir_lower_vars_to_explicit_types(shader, windows, glsl_get_natural_size_align_bytes);
   windows = (nir_variable_mode)(modes & (private_modes | nir_var_mem_push_const));
   progress |= nir_lower_explicit_io(shader, windows, nir_address_format_32bit_offset);
   progress |= lower_pointers(shader, modes & (nir_var_mem_ssbo | nir_var_mem_ubo), of_buffers);
   /* A generic pointer may be to any private memory, so none of that may be left. */
   if (style == 3 && (modes & private_modes) != private_modes)
      style = 0;
   return lower_pointers(shader, modes & nir_var_mem_global, of_globals[style]) | progress;
}
