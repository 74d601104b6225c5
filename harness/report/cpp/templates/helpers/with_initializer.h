nir_constant *
take_constant(nir_shader *shader, const glsl_type *type, const uint64_t *&next)
{
   nir_constant *constant = rzalloc(shader, nir_constant);
   if (glsl_type_is_vector_or_scalar(type)) {
      for (unsigned i = 0; i < glsl_get_vector_elements(type); i++)
         constant->values[i] = nir_const_value_for_raw_uint(*next++, glsl_get_bit_size(type));
      return constant;
   }
   constant->num_elements = glsl_get_length(type);
   constant->elements = ralloc_array(shader, nir_constant *, constant->num_elements);
   for (unsigned i = 0; i < constant->num_elements; i++) {
      const glsl_type *member = glsl_type_is_struct_or_ifc(type) ? glsl_get_struct_field(type, i)
                                                                 : glsl_get_array_element(type);
      constant->elements[i] = take_constant(shader, member, next);
   }
   return constant;
}

/* Releases differ in who owns an initializer. A clone gets that right in each. */
nir_variable *
with_initializer(nir_builder *b, nir_variable *var, std::initializer_list<uint64_t> scalars)
{
   const uint64_t *next = scalars.begin();
   var->constant_initializer = take_constant(b->shader, var->type, next);
   nir_variable *owner = nir_variable_clone(var, b->shader);
   var->constant_initializer = NULL;
   exec_node_insert_after(&var->node, &owner->node);
   exec_node_remove(&var->node);
   return owner;
}
