/* Translates the SPIR-V on standard input, and writes the shader as a word stream. */
#include "bridge.h"

#ifndef WITHOUT_SPIRV
#include "spirv/nir_spirv.h"

static void
report_error(void *data, enum nir_spirv_debug_level level, size_t offset, const char *message)
{
   if (level == NIR_SPIRV_DEBUG_LEVEL_ERROR)
      fprintf(stderr, "%s\n", message);
}

int
translate_spirv(const char *entry_point, unsigned stage, bool raw)
{
   static const nir_shader_compiler_options compiler_options;
   const struct spirv_to_nir_options options = {
      .environment = NIR_SPIRV_VULKAN,
      .ubo_addr_format = nir_address_format_32bit_index_offset,
      .ssbo_addr_format = nir_address_format_32bit_index_offset,
      .phys_ssbo_addr_format = nir_address_format_64bit_global,
      .push_const_addr_format = nir_address_format_logical,
      .shared_addr_format = nir_address_format_32bit_offset,
#ifndef WITHOUT_SPIRV_TRINARY
      .amd_trinary_minmax = true,
#endif
#ifndef WITHOUT_SPIRV_QUIET_FAILURE
      .debug.func = report_error,
      .skip_os_break_in_debug_build = true,
#endif
   };
   struct words module = { 0 }, out = { 0 };
   for (uint32_t word; fread(&word, sizeof(word), 1, stdin) == 1;)
      put(&module, word);

   glsl_type_singleton_init_or_ref();
   nir_shader *shader = spirv_to_nir(module.data, module.count, NULL, 0, stage, entry_point,
                                     &options, &compiler_options);
   if (!shader)
      return 1;
   nir_validate_shader(shader, "after spirv_to_nir");
   if (!raw)
      prepare_import(shader);
   finish_import(shader);
   nir_validate_shader(shader, "after its preparation");
   export_pipeline(&(struct pipeline){ { shader }, 1 }, &out);
   return fwrite(out.data, sizeof(uint32_t), out.count, stdout) != out.count;
}
#else
int
translate_spirv(const char *entry_point, unsigned stage, bool raw)
{
   fprintf(stderr, "the bridge cannot call this release's spirv_to_nir\n");
   return 1;
}
#endif
