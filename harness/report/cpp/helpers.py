"""The C++ helpers that a test may need, by name."""

from typing import Final, NamedTuple


class Helper(NamedTuple):
    text: str
    needs: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()


INCLUDES: Final = {
    "nir_serialize.h": '#include "nir_serialize.h"',
    "u_format.h": '#include "util/format/u_format.h"',
    "unistd.h": "#ifndef _WIN32\n#include <unistd.h>\n#endif",
    # Older releases declare it without C linkage.
    "nir_constant_expressions.h": 'extern "C" {\n#include "nir_constant_expressions.h"\n}',
}
"""Those that take more than angle brackets."""

HELPERS: Final[dict[str, Helper]] = {}


def _helper(name: str, text: str, needs: str = "", includes: str = "") -> None:
    HELPERS[name] = Helper(text, tuple(needs.split()), tuple(includes.split()))


_helper("first_that_compiles", """
/* Mesa's API moves between releases. This runs the first form that this tree has. */
#define FORM(expression) [&](auto it) -> decltype(expression) { return expression; }

template <typename It, typename Form, typename... Others>
auto
first_that_compiles(It it, Form form, Others... others)
{
   if constexpr (std::is_invocable_v<Form, It>)
      return form(it);
   else
      return first_that_compiles(it, others...);
}
""", includes="type_traits")  # fmt: skip

_helper("SET_IF_PRESENT", """
#define SET_IF_PRESENT(object, field, value) \\
   first_that_compiles(&object, FORM(void(it->field = decltype(it->field)(value))), [](auto) {})
""", needs="first_that_compiles")  # fmt: skip

_helper("pass_options", """
/* Becomes the options of a pass, whose type not every release has. */
template <typename Fill>
struct pass_options {
   Fill fill;

   template <typename Options>
   operator const Options *() const
   {
      static Options options;
      fill(options = {});
      return &options;
   }
};
template <typename Fill> pass_options(Fill) -> pass_options<Fill>;
""")  # fmt: skip

_helper("progress_of", """
/* In some releases the pass returns nothing. */
template <typename Pass>
bool
progress_of(Pass pass)
{
   if constexpr (std::is_void_v<decltype(pass())>)
      return pass(), true;
   else
      return pass();
}
""", includes="type_traits")  # fmt: skip

_helper("continue_needs_construct", """
/* From 26.1, the validator rejects a continue in a plain loop. No declaration shows that. */
bool
continue_needs_construct()
{
   unsigned year = 0, release = 0;
   sscanf(PACKAGE_VERSION, "%u.%u", &year, &release);
   return year * 100 + release >= 2601;
}
""")  # fmt: skip

_helper("field", """
glsl_struct_field
field(const glsl_type *type, const char *name, int offset = -1)
{
   glsl_struct_field result(type, name);
   result.offset = offset;
   return result;
}
""")  # fmt: skip

_helper("with_initializer", """
nir_constant *
take_constant(nir_shader *shader, const glsl_type *type, const uint64_t *&next)
{
   nir_constant *constant = rzalloc(shader, nir_constant);
   if (glsl_type_is_vector_or_scalar(type)) {
      for (unsigned i = 0; i < glsl_get_vector_elements(type); i++)
         constant->values[i] = nir_const_value_for_raw_uint(*next++, glsl_get_bit_size(type));
      return constant;
   }
   constant->num_elements = glsl_get_length(type);
   constant->elements = ralloc_array(shader, nir_constant *, constant->num_elements);
   for (unsigned i = 0; i < constant->num_elements; i++) {
      const glsl_type *member = glsl_type_is_struct_or_ifc(type) ? glsl_get_struct_field(type, i)
                                                                 : glsl_get_array_element(type);
      constant->elements[i] = take_constant(shader, member, next);
   }
   return constant;
}

/* Releases differ in who owns an initializer. A clone gets that right in each. */
nir_variable *
with_initializer(nir_builder *b, nir_variable *var, std::initializer_list<uint64_t> scalars)
{
   const uint64_t *next = scalars.begin();
   var->constant_initializer = take_constant(b->shader, var->type, next);
   nir_variable *owner = nir_variable_clone(var, b->shader);
   var->constant_initializer = NULL;
   exec_node_insert_after(&var->node, &owner->node);
   exec_node_remove(&var->node);
   return owner;
}
""")  # fmt: skip

_helper("set_parameters", """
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
""", includes="vector")  # fmt: skip

_helper("imm_vector", """
nir_def *
imm_vector(nir_builder *b, unsigned bit_size, std::vector<uint64_t> components)
{
   nir_const_value values[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < components.size(); i++)
      values[i] = nir_const_value_for_raw_uint(components[i], bit_size);
   return nir_build_imm(b, components.size(), bit_size, values);
}
""", includes="vector")  # fmt: skip

_helper("undef_here", """
/* nir_undef would put it at the top of the function. */
nir_def *
undef_here(nir_builder *b, unsigned num_components, unsigned bit_size)
{
   nir_undef_instr *undef = nir_undef_instr_create(b->shader, num_components, bit_size);
   nir_builder_instr_insert(b, &undef->instr);
   return &undef->def;
}
""")  # fmt: skip

_helper("swizzled_alu", """
struct swizzled {
   nir_def *def;
   std::vector<uint8_t> swizzle;
};

/* Builds just this instruction, where nir_builder would add a mov or leave out a no-op. */
nir_def *
swizzled_alu(nir_builder *b, nir_op op, unsigned num_components, unsigned bit_size,
             std::vector<swizzled> srcs)
{
   nir_alu_instr *alu = nir_alu_instr_create(b->shader, op);
   for (unsigned i = 0; i < srcs.size(); i++) {
      alu->src[i].src = nir_src_for_ssa(srcs[i].def);
      memcpy(alu->src[i].swizzle, srcs[i].swizzle.data(), srcs[i].swizzle.size());
   }
   nir_def_init(&alu->instr, &alu->def, num_components, bit_size);
   nir_builder_instr_insert(b, &alu->instr);
   return &alu->def;
}
""", includes="vector")  # fmt: skip

_helper("last_alu", """
nir_alu_instr *
last_alu(nir_builder *b)
{
   return nir_instr_as_alu(b->cursor.instr);
}
""")  # fmt: skip

_helper("set_float_controls", """
enum {
   KEEP_SIGNED_ZERO = 1, KEEP_INF = 2, KEEP_NAN = 4,
   NO_CONTRACT = 8, NO_REASSOC = 16, NO_TRANSFORM = 32, FULLY_EXACT = 56,
};

/* They moved from `exact` and `fp_fast_math` into `fp_math_ctrl`. */
void
set_float_controls(nir_alu_instr *alu, unsigned flags)
{
   auto when = [&](unsigned flag, unsigned bits) { return (flags & flag) == flag ? bits : 0; };
   unsigned ctrl = when(KEEP_SIGNED_ZERO, ::nir_fp_preserve_signed_zero) |
                   when(KEEP_INF, ::nir_fp_preserve_inf) | when(KEEP_NAN, ::nir_fp_preserve_nan) |
                   when(NO_CONTRACT, ::nir_fp_no_contract) | when(NO_REASSOC, ::nir_fp_no_reassoc) |
                   when(NO_TRANSFORM, ::nir_fp_no_transform) | when(FULLY_EXACT, ::nir_fp_exact);
   /* The bits for 32 and 64 follow the one for 16. */
   unsigned fast_math = 7 * (when(KEEP_SIGNED_ZERO, ::FLOAT_CONTROLS_SIGNED_ZERO_PRESERVE_FP16) |
                             when(KEEP_INF, ::FLOAT_CONTROLS_INF_PRESERVE_FP16) |
                             when(KEEP_NAN, ::FLOAT_CONTROLS_NAN_PRESERVE_FP16));
   first_that_compiles(alu,
                       FORM(void(it->fp_math_ctrl = nir_op_valid_fp_math_ctrl(it->op, ctrl))),
                       FORM(void(it->fp_math_ctrl = ctrl)),
                       FORM(void((it->exact = flags & FULLY_EXACT, it->fp_fast_math = fast_math))));
}
""", needs="first_that_compiles")  # fmt: skip

_helper("build_intrinsic", """
nir_intrinsic_instr *
build_intrinsic(nir_builder *b, nir_intrinsic_op op, std::vector<nir_def *> srcs,
                unsigned num_components = 0, unsigned bit_size = 0)
{
   const nir_intrinsic_info *info = &nir_intrinsic_infos[op];
   nir_intrinsic_instr *intrin = nir_intrinsic_instr_create(b->shader, op);
   if (info->has_dest) {
      nir_def_init(&intrin->instr, &intrin->def, num_components, bit_size);
      intrin->num_components = info->dest_components ? 0 : num_components;
   }
   for (unsigned i = 0; i < srcs.size(); i++) {
      intrin->src[i] = nir_src_for_ssa(srcs[i]);
      if (info->src_components[i] == 0)
         intrin->num_components = srcs[i]->num_components;
   }
   nir_builder_instr_insert(b, &intrin->instr);
   return intrin;
}
""", includes="vector")  # fmt: skip

_helper("build_tex", """
nir_tex_instr *
build_tex(nir_builder *b, nir_texop op, unsigned num_components, unsigned bit_size,
          std::vector<std::pair<nir_tex_src_type, nir_def *>> srcs)
{
   nir_tex_instr *tex = nir_tex_instr_create(b->shader, srcs.size());
   tex->op = op;
   for (unsigned i = 0; i < srcs.size(); i++)
      tex->src[i] = nir_tex_src_for_ssa(srcs[i].first, srcs[i].second);
   nir_def_init(&tex->instr, &tex->def, num_components, bit_size);
   nir_builder_instr_insert(b, &tex->instr);
   return tex;
}
""", includes="vector")  # fmt: skip

_helper("new_phi", """
nir_phi_instr *
new_phi(nir_builder *b, unsigned num_components, unsigned bit_size)
{
   nir_phi_instr *phi = nir_phi_instr_create(b->shader);
   nir_def_init(&phi->instr, &phi->def, num_components, bit_size);
   return phi;
}

/* Phis go in last, as building control flow edits their sources. Blocks go by position. */
void
insert_phi(nir_builder *b, nir_phi_instr *phi, unsigned position,
           std::vector<std::pair<unsigned, nir_def *>> srcs)
{
   std::vector<nir_block *> blocks;
   nir_foreach_block_unstructured(block, b->impl)
      blocks.push_back(block);
   for (auto [predecessor, def] : srcs)
      nir_phi_instr_add_src(phi, blocks[predecessor], def);
   nir_instr_insert(nir_before_block(blocks[position]), &phi->instr);
}
""", includes="vector")  # fmt: skip

_helper("append_block", """
nir_block *
append_block(nir_builder *b)
{
   nir_block *block = nir_block_create(b->shader);
   block->cf_node.parent = &b->impl->cf_node;
   exec_list_push_tail(&b->impl->body, &block->cf_node.node);
   return block;
}
""")  # fmt: skip

_helper("require_metadata", """
void
require_metadata(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      nir_metadata wanted = nir_metadata_block_index | nir_metadata_dominance;
      if (impl->structured) {
         wanted |= nir_metadata_instr_index | nir_metadata_live_defs | nir_metadata_loop_analysis;
         /* Loop analysis takes neither wide booleans nor continue constructs. */
         nir_foreach_block(block, impl) {
            nir_if *nif = nir_block_get_following_if(block);
            nir_loop *loop = nir_block_get_following_loop(block);
            if ((nif && nif->condition.ssa->bit_size > 1) ||
                (loop && nir_loop_has_continue_construct(loop)))
               wanted &= ~nir_metadata_loop_analysis;
         }
      }
      nir_metadata_require(impl, wanted, shader->options->force_indirect_unrolling,
                           (int)shader->options->force_indirect_unrolling_sampler);
   }
}
""")  # fmt: skip
