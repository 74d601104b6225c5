#include <map>

/* The shader that `shader` is linked to. */
nir_shader *&
later_stage(nir_shader *shader)
{
   static std::map<nir_shader *, nir_shader *> consumers;
   return consumers[shader];
}
