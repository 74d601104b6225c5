/* Memory that a shader owns and no instruction of ours uses. Reading it after each pass lets
 * AddressSanitizer see a pass that freed it.
 */
#include "bridge.h"

#include "util/u_printf.h"

#define FORMAT "%u"

void
add_side_data(nir_shader *shader)
{
#if HAVE_SANITIZERS
#ifndef WITHOUT_SIDE_DATA
   shader->printf_info_count = 2;
   shader->printf_info = rzalloc_array(shader, u_printf_info, shader->printf_info_count);
   for (unsigned i = 0; i < shader->printf_info_count; i++) {
      shader->printf_info[i] = (u_printf_info){
         .num_args = 1,
         .arg_sizes = rzalloc(shader, unsigned),
         .string_size = sizeof(FORMAT),
         .strings = ralloc_strdup(shader, FORMAT),
      };
   }
#endif
#endif
}

void
read_side_data(const nir_shader *shader)
{
#if HAVE_SANITIZERS
#ifndef WITHOUT_SIDE_DATA
   for (unsigned i = 0; i < shader->printf_info_count; i++) {
      (void)*(volatile unsigned *)shader->printf_info[i].arg_sizes;
      (void)*(volatile char *)shader->printf_info[i].strings;
   }
#endif
#endif
}
