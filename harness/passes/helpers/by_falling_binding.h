static inline int
by_falling_binding(const nir_variable *first, const nir_variable *second)
{
   return (first->data.binding < second->data.binding) -
          (first->data.binding > second->data.binding);
}
