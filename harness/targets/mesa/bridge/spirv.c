/* Translates the SPIR-V on standard input, and writes the shader as a word stream. */
#include "bridge.h"

#if HAVE_SPIRV
#include "pass_support.h"

static void
report_error(void *data, enum nir_spirv_debug_level level, size_t offset, const char *message)
{
   if (level == NIR_SPIRV_DEBUG_LEVEL_ERROR)
      fprintf(stderr, "%s\n", message);
}

/* What a Vulkan driver may count on: one function, and no initialisers of temporaries. */
static void
prepare(nir_shader *shader)
{
   nir_lower_variable_initializers(shader, nir_var_function_temp);
   nir_lower_returns(shader);
   nir_inline_functions(shader);
   nir_remove_non_entrypoints(shader);
#if HAVE_OPT_COPY_PROP
   nir_opt_copy_prop(shader);
#else
   nir_copy_prop(shader);
#endif
   nir_opt_deref(shader);
   nir_lower_variable_initializers(shader, nir_var_shader_temp);
}

int
translate_spirv(const char *entry_point, bool raw)
{
   static const nir_shader_compiler_options compiler_options;
   const struct spirv_to_nir_options options = {
      .environment = NIR_SPIRV_VULKAN,
      .ubo_addr_format = nir_address_format_32bit_index_offset,
      .ssbo_addr_format = nir_address_format_32bit_index_offset,
      .phys_ssbo_addr_format = nir_address_format_64bit_global,
      .push_const_addr_format = nir_address_format_logical,
      .shared_addr_format = nir_address_format_32bit_offset,
      .amd_trinary_minmax = true,
      .debug.func = report_error,
      .skip_os_break_in_debug_build = true,
   };
   struct words module = { 0 }, out = { 0 };
   for (uint32_t word; fread(&word, sizeof(word), 1, stdin) == 1;)
      put(&module, word);

   glsl_type_singleton_init_or_ref();
   nir_shader *shader = spirv_to_nir(module.data, module.count, NULL, 0, MESA_SHADER_COMPUTE,
                                     entry_point, &options, &compiler_options);
   if (!shader)
      return 1;
   nir_validate_shader(shader, "after spirv_to_nir");
   if (!raw)
      prepare(shader);

   /* The word stream has no place for the location that says which system value a variable is. */
   nir_lower_system_values(shader);
   nir_validate_shader(shader, "after its preparation");
   export_shader(shader, &out);
   return fwrite(out.data, sizeof(uint32_t), out.count, stdout) != out.count;
}
#else
int
translate_spirv(const char *entry_point, bool raw)
{
   fprintf(stderr, "the bridge cannot call this release's spirv_to_nir\n");
   return 1;
}
#endif
