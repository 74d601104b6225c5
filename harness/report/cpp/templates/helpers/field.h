glsl_struct_field
field(const glsl_type *type, const char *name, int offset = -1)
{
   glsl_struct_field result(type, name);
   result.offset = offset;
   return result;
}
