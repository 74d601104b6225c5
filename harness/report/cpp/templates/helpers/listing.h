#include <map>
#include <sstream>
#include <string>

/* What a shader does, as text. Unlike nir_print_shader, it leaves out names and analyses. */
std::string
listing(nir_shader *shader)
{
   std::ostringstream out;
   std::map<nir_variable *, size_t> numbers;
   auto declare = [&](nir_variable *var) {
      numbers.emplace(var, numbers.size());
      out << "var " << var->data.mode << " " << glsl_get_type_name(var->type) << " access "
          << var->data.access << " at " << var->data.binding << " " << var->data.driver_location
          << (var->constant_initializer ? " initialized\n" : "\n");
      if (var->data.mode & (nir_var_shader_in | nir_var_shader_out))
         out << "slot " << var->data.location << "." << var->data.location_frac << "\n";
   };
   out << "shared " << shader->info.shared_size << " scratch " << shader->scratch_size << " data";
   for (unsigned i = 0; i < shader->constant_data_size; i++)
      out << " " << +((uint8_t *)shader->constant_data)[i];
   out << "\n";
   nir_foreach_variable_in_shader(var, shader)
      declare(var);

   nir_foreach_function_impl(impl, shader) {
      nir_foreach_function_temp_variable(var, impl)
         declare(var);
      nir_index_blocks(impl);
      nir_index_ssa_defs(impl);
      nir_foreach_block_unstructured(block, impl) {
         out << "block " << block->index << " to " << block->successors[0]->index << "\n";
         nir_foreach_instr(instr, block) {
            std::string text = nir_instr_as_str(instr, shader);
            if (nir_def *def = nir_instr_def(instr)) {
               out << +def->bit_size << "x" << +def->num_components << " ";
               text.erase(0, text.find('%'));
            }
            if (instr->type == nir_instr_type_deref) {
               nir_deref_instr *deref = nir_instr_as_deref(instr);
               if (deref->deref_type == nir_deref_type_var)
                  text = "deref_var " + std::to_string(numbers[deref->var]);
               else if (deref->deref_type == nir_deref_type_array)
                  out << "stride " << nir_deref_instr_array_stride(deref) << " ";
            }
            if (instr->type == nir_instr_type_deref || instr->type == nir_instr_type_intrinsic)
               text = text.substr(0, text.find("  //"));
            out << text << "\n";
         }
         if (nir_if *nif = impl->structured ? nir_block_get_following_if(block) : NULL)
            out << "if %" << nif->condition.ssa->index << " " << nif->control << "\n";
      }
   }
   return out.str();
}
