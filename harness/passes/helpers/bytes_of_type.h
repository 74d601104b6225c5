static inline int
bytes_of_type(const struct glsl_type *type, bool is_bindless)
{
   return 16 * glsl_count_attribute_slots(type, false);
}
