/* Builds types and variables from the word stream. */
#include "importer.h"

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
   case TYPE_STRUCT:
      return get_struct(in);
   default:
#ifndef WITHOUT_GRAPHICS
      return sampler_type_named(get_bytes(in, NULL));
#else
      refuse("GRAPHICS");
#endif
   }
}

void
get_types(struct importer *in)
{
   unsigned type_words = get(in);
   const uint32_t *end = in->next + type_words;
   in->types = ralloc_array(in->scratch, const glsl_type *, type_words);
   for (unsigned i = 0; in->next < end; i++)
      in->types[i] = get_type(in);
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
   if (mode & STAGE_IO && in->shader->info.stage != MESA_SHADER_COMPUTE) {
#ifndef WITHOUT_GRAPHICS
      in->next = set_slot(var, in->next);
#else
      refuse("GRAPHICS");
#endif
   }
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

unsigned
get_variables(struct importer *in, unsigned first)
{
   unsigned end = first + get(in);
   in->variables = reralloc(in->scratch, in->variables, nir_variable *, end + 1);
   for (unsigned i = first; i < end; i++)
      in->variables[i] = get_variable(in);
   return end;
}
