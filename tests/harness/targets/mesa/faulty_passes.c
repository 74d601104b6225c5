/* Passes for --extra-pass that each fail in one way. */
#include "nir.h"
#include "nir_builder.h"

bool
aborts(nir_shader *shader)
{
   assert(shader == NULL);
   return false;
}

bool
segfaults(nir_shader *shader)
{
   return *(volatile bool *)shader->xfb_info;
}

bool
exits(nir_shader *shader)
{
   fprintf(stderr, "giving up\n");
   exit(0);
}

bool
spins(nir_shader *shader)
{
   for (volatile bool again = true; again;)
      ;
   return false;
}

bool
chatters(nir_shader *shader)
{
   nir_print_shader(shader, stdout);
   fflush(stdout);
   return false;
}

static nir_def *
add_constant(nir_shader *shader)
{
   nir_builder b = nir_builder_at(nir_before_impl(nir_shader_get_entrypoint(shader)));
   return nir_imm_int(&b, 1);
}

bool
breaks_a_size(nir_shader *shader)
{
   add_constant(shader)->num_components = 7;
   return true;
}

bool
hides_progress(nir_shader *shader)
{
   add_constant(shader);
   return false;
}

bool
forgets_metadata(nir_shader *shader)
{
   add_constant(shader);
   return true;
}
