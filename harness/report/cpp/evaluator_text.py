"""The C++ that folds a shader on one input. It calls no pass, so it shares no pass's defect.

It follows a target's run in `nirfuzz.interp`. `evaluator.py` keeps only the `#if` parts that a test
needs, and fills in each `$name`.
"""

from typing import Final

LAYOUT: Final = """
/* A type without an explicit layout has each scalar aligned to its own size. */
struct layout {
   unsigned size = 0, align = 1;
   unsigned step = 0;             /* Between elements. */
   std::vector<unsigned> offsets; /* Of fields. */

   layout(const glsl_type *type)
   {
      if (glsl_type_is_scalar(type)) {
         size = align = step = glsl_type_is_boolean(type) ? 4 : glsl_get_bit_size(type) / 8;
#if images
      } else if (glsl_type_is_image(type)) {
         size = $image_bytes;
#endif
      } else if (glsl_type_is_struct_or_ifc(type)) {
         for (unsigned i = 0; i < glsl_get_length(type); i++) {
            layout field(glsl_get_struct_field(type, i));
            unsigned alignment = type->packed ? 1 : field.align;
            int given = glsl_get_struct_field_offset(type, i);
            offsets.push_back(given < 0 ? ALIGN_POT(size, alignment) : given);
            size = MAX2(size, offsets[i] + field.size);
            align = MAX2(align, alignment);
         }
      } else {
         layout element(glsl_get_array_element(type));
         step = glsl_get_explicit_stride(type);
         if (step && glsl_type_is_matrix(type) && glsl_matrix_type_is_row_major(type))
            step = glsl_get_bit_size(type) / 8;
         step = step ? step : ALIGN_POT(element.size, element.align);
         size = step * (MAX2(glsl_get_length(type), 1) - 1) + element.size;
         align = element.align;
      }
      align = type->explicit_alignment ? type->explicit_alignment : align;
   }
};
"""

EVALUATOR: Final = """
/* Folds a shader on one input, an instruction at a time, without the help of any pass. */
class evaluator {
public:
   evaluator(nir_shader *shader, unsigned buffer_bytes) : shader(shader), memory(buffer_bytes) {}

   unsigned bind(nir_variable_mode mode, unsigned binding, unsigned start, unsigned size)
   {
      bound[{mode, binding}] = add_range(start, size);
      return start;
   }

   void set_word(unsigned at, uint32_t word)
   {
      for (unsigned i = 0; i < 4; i++)
         memory[at + i] = word >> 8 * i;
   }

   uint64_t stored(unsigned at, unsigned size = 4)
   {
      return size ? memory[at] | stored(at + 1, size - 1) << 8 : 0;
   }

   /* Gives what went wrong, if anything did. */
   std::string run()
   {
#if windows
      $windows
#endif
      for (invocation = 0; invocation < $invocations; invocation++) {
         iterations = halted = 0;
#if initializers
         nir_foreach_variable_in_shader(var, shader)
            initialize(var);
#endif
         call(nir_shader_get_entrypoint(shader), {});
      }
      return fault;
   }
#if global

   std::vector<uint64_t> global_pages; /* Those that the global buffer holds, in order. */
#endif

private:
   using value = std::array<uint64_t, NIR_MAX_VEC_COMPONENTS>;
   struct range { size_t start, size; };

   /* An address is the number of a range of `memory`, times SPAN, plus an offset. */
   static constexpr int64_t SPAN = $span, NOWHERE = SPAN;
   static constexpr uint64_t UNDEFINED = $undefined;

   nir_shader *shader;
   std::vector<uint8_t> memory;
   std::vector<range> ranges = {{0, 0}, {0, 0}};
   std::map<std::pair<unsigned, unsigned>, uint64_t> bound;
   std::map<const nir_def *, value> values;
   std::string fault;
   unsigned invocation = 0, iterations = 0;
   bool halted = false;

   uint64_t add_range(size_t start, size_t size)
   {
      ranges.push_back({start, size});
      return (ranges.size() - 1) * SPAN;
   }

   uint64_t get(const nir_src &src) { return values[src.ssa][0]; }

$memory_methods
   void fold(nir_alu_instr *alu)
   {
      const nir_op_info &info = nir_op_infos[alu->op];
      nir_const_value operands[NIR_MAX_VEC_COMPONENTS][NIR_MAX_VEC_COMPONENTS] = {};
      nir_const_value *srcs[NIR_MAX_VEC_COMPONENTS], result[NIR_MAX_VEC_COMPONENTS] = {};
      unsigned bit_size = nir_alu_type_get_type_size(info.output_type) ? 32 : alu->def.bit_size;
      for (unsigned i = 0; i < info.num_inputs; i++) {
         nir_def *def = alu->src[i].src.ssa;
         if (!nir_alu_type_get_type_size(info.input_types[i]))
            bit_size = def->bit_size;
         srcs[i] = operands[i];
         for (unsigned c = 0; c < nir_ssa_alu_instr_src_components(alu, i); c++) {
            uint64_t bits = values[def][alu->src[i].swizzle[c]];
            srcs[i][c] = nir_const_value_for_raw_uint(bits, def->bit_size);
         }
      }
      fold(alu->op, result, alu->def.num_components, bit_size, srcs);
      for (unsigned c = 0; c < alu->def.num_components; c++)
         values[&alu->def][c] = nir_const_value_as_uint(result[c], alu->def.bit_size);
   }

   void fold(nir_op op, nir_const_value *result, unsigned count, unsigned bit_size,
             nir_const_value **srcs)
   {
      unsigned fp = shader->info.float_controls_execution_mode;
      first_that_compiles(op,
                          FORM(nir_eval_const_opcode(it, result, NULL, count, bit_size, srcs, fp)),
                          FORM(nir_eval_const_opcode(it, result, count, bit_size, srcs, fp)));
   }

   void fold(nir_intrinsic_instr *intr, const std::vector<value> &parameters)
   {
      UNUSED value &result = values[&intr->def];
      switch (intr->intrinsic) {
      $cases
      default:
         fault = std::string("this test cannot fold ") + nir_intrinsic_infos[intr->intrinsic].name;
      }
   }

   void fold(nir_instr *instr, const std::vector<value> &parameters)
   {
      nir_def *def = nir_instr_def(instr);
      if (instr->type == nir_instr_type_load_const) {
         nir_const_value *constant = nir_instr_as_load_const(instr)->value;
         for (unsigned c = 0; c < def->num_components; c++)
            values[def][c] = nir_const_value_as_uint(constant[c], def->bit_size);
      } else if (instr->type == nir_instr_type_undef) {
         values[def].fill(UNDEFINED & BITFIELD64_MASK(def->bit_size));
      } else if (instr->type == nir_instr_type_alu) {
         fold(nir_instr_as_alu(instr));
      } else if (instr->type == nir_instr_type_intrinsic) {
         fold(nir_instr_as_intrinsic(instr), parameters);
#if derefs
      } else if (instr->type == nir_instr_type_deref) {
         values[def].fill(address_of(nir_instr_as_deref(instr)));
#endif
#if calls
      } else if (instr->type == nir_instr_type_call) {
         nir_call_instr *site = nir_instr_as_call(instr);
         std::vector<value> arguments;
         for (unsigned i = 0; i < site->num_params; i++)
            arguments.push_back(values[site->params[i].ssa]);
         call(site->callee->impl, arguments);
#endif
      } else if (instr->type == nir_instr_type_jump) {
         halted = nir_instr_as_jump(instr)->type == nir_jump_halt;
      } else if (instr->type != nir_instr_type_phi) {
         fault = "this test cannot fold " + std::string(nir_instr_as_str(instr, shader));
      }
   }

   nir_block *successor(nir_block *block)
   {
      if (!block->successors[1])
         return block->successors[0];
#if gotos
      if (nir_block_ends_in_jump(block)) {
         nir_jump_instr *jump = nir_instr_as_jump(nir_block_last_instr(block));
         return get(jump->condition) ? jump->target : jump->else_target;
      }
#endif
      return block->successors[get(nir_block_get_following_if(block)->condition) ? 0 : 1];
   }

   void call(nir_function_impl *impl, const std::vector<value> &parameters)
   {
#if initializers
      nir_foreach_function_temp_variable(var, impl)
         initialize(var);
#endif
      nir_block *previous = NULL, *block = nir_start_block(impl);
      for (; block != impl->end_block; previous = block, block = successor(block)) {
         /* A block's phis take their values all at once. */
         std::map<const nir_def *, value> phis;
         nir_foreach_phi(phi, block)
            phis[&phi->def] = values[nir_phi_get_src_from_block(phi, previous)->src.ssa];
         for (auto &[def, taken] : phis)
            values[def] = taken;

         nir_cf_node *parent = block->cf_node.parent;
         if (parent->type == nir_cf_node_loop)
            iterations += block == nir_loop_first_block(nir_cf_node_as_loop(parent));
#if gotos
         iterations += !impl->structured && previous && block->index <= previous->index;
#endif
         if (iterations > $iterations)
            fault = "it loops far longer than the source";
         nir_foreach_instr(instr, block) {
            if (halted || !fault.empty())
               return;
            fold(instr, parameters);
         }
         if (halted || !fault.empty())
            return;
      }
   }
};
"""
