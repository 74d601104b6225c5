#include <vector>

/* Each is a number of components and a bit size. */
void
set_parameters(nir_function *function, std::vector<std::pair<unsigned, unsigned>> shapes)
{
   function->num_params = shapes.size();
   function->params = rzalloc_array(function->shader, nir_parameter, shapes.size());
   for (unsigned i = 0; i < shapes.size(); i++) {
      function->params[i].num_components = shapes[i].first;
      function->params[i].bit_size = shapes[i].second;
   }
}
