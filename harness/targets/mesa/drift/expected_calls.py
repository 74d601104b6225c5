"""How the bridge and the exported tests call those functions of Mesa that take several arguments.

A tree's own prototype is matched to these by name and by type. A function that is not listed can
still move or be respelt, but a change to its arguments is not followed.
"""

import re
from typing import Final

from .prototypes import Parameter

# A function, and its parameters. A pointer has its type. A `?` marks one that we can spare.
_TABLE = """
glsl_array_type element:glsl_type* array_size explicit_stride
glsl_image_type dim array type
glsl_interface_type fields:glsl_struct_field* num_fields packing row_major block_name:char*
glsl_simple_explicit_type base_type rows columns explicit_stride row_major explicit_alignment
glsl_struct_type fields:glsl_struct_field* num_fields name:char* packed
glsl_struct_type_with_explicit_alignment fields:glsl_struct_field* num_fields name:char* packed
    explicit_alignment
glsl_vector_type base_type components
nir_alu_instr_create shader:nir_shader* op
nir_block_create shader:nir_shader*
nir_build_call build:nir_builder* func:nir_function* count args:nir_def**
nir_build_deref_array build:nir_builder* parent:nir_deref_instr* index:nir_def*
nir_build_deref_array_wildcard build:nir_builder* parent:nir_deref_instr*
nir_build_deref_cast build:nir_builder* parent:nir_def* modes type:glsl_type* ptr_stride
nir_build_deref_cast_with_alignment build:nir_builder* parent:nir_def* modes type:glsl_type*
    ptr_stride align_mul align_offset
nir_build_deref_ptr_as_array build:nir_builder* parent:nir_deref_instr* index:nir_def*
nir_build_deref_struct build:nir_builder* parent:nir_deref_instr* index
nir_build_deref_var build:nir_builder* var:nir_variable*
nir_build_imm build:nir_builder* num_components bit_size value:nir_const_value*
nir_builder_instr_insert build:nir_builder* instr:nir_instr*
nir_call_instr_create shader:nir_shader* callee:nir_function*
nir_cf_node_insert cursor node:nir_cf_node*
nir_channel b:nir_builder* def:nir_def* c
nir_def_init instr:nir_instr* def:nir_def* num_components bit_size
nir_deref_instr_create shader:nir_shader* deref_type
nir_deserialize mem_ctx:void* options:nir_shader_compiler_options* blob:blob_reader*
nir_function_create shader:nir_shader* name:char*
nir_function_impl_create func:nir_function*
nir_goto build:nir_builder* target:nir_block*
nir_goto_if build:nir_builder* target:nir_block* cond:nir_def* else_target:nir_block*
nir_if_create shader:nir_shader*
nir_if_phi build:nir_builder* then_def:nir_def* else_def:nir_def*
nir_imm_intN_t build:nir_builder* x bit_size
nir_instr_as_str instr:nir_instr* mem_ctx:void*
nir_instr_insert cursor instr:nir_instr*
nir_intrinsic_instr_create shader:nir_shader* op
nir_jump build:nir_builder* jump_type
nir_jump_instr_create shader:nir_shader* type
nir_load_const_instr_create shader:nir_shader* num_components bit_size
nir_load_deref build:nir_builder* deref:nir_deref_instr*
nir_local_variable_create impl:nir_function_impl* type:glsl_type* name:char*
nir_loop_add_continue_construct loop:nir_loop*
nir_loop_create shader:nir_shader*
nir_metadata_check_validation_flag shader:nir_shader*
nir_metadata_set_validation_flag shader:nir_shader*
nir_phi_get_src_from_block phi:nir_phi_instr* block:nir_block*
nir_phi_instr_add_src instr:nir_phi_instr* pred:nir_block* src:nir_def*
nir_phi_instr_create shader:nir_shader*
nir_pop_if build:nir_builder* nif:nir_if*
nir_pop_loop build:nir_builder* loop:nir_loop*
nir_push_else build:nir_builder* nif:nir_if*
nir_push_if build:nir_builder* condition:nir_def*
nir_push_loop build:nir_builder*
nir_serialize blob:blob* nir:nir_shader* strip?
nir_shader_clone mem_ctx:void* s:nir_shader*
nir_sort_unstructured_blocks impl:nir_function_impl*
nir_ssa_alu_instr_src_components instr:nir_alu_instr* src
nir_store_deref build:nir_builder* deref:nir_deref_instr* value:nir_def* writemask
nir_tex_instr_create shader:nir_shader* num_srcs
nir_tex_src_for_ssa src_type def:nir_def*
nir_undef_instr_create shader:nir_shader* num_components bit_size
nir_validate_shader shader:nir_shader* when:char*?
nir_variable_clone c:nir_variable* shader:nir_shader*
nir_variable_create shader:nir_shader* mode type:glsl_type* name:char*
spirv_to_nir words:uint32_t* word_count specializations:nir_spirv_specialization*
    num_specializations? stage entry_point_name:char* options:spirv_to_nir_options*
    nir_options:nir_shader_compiler_options*
"""


def _parameter(word: str) -> Parameter:
    name, _, pointer = word.removesuffix("?").partition(":")
    return Parameter(name, pointer, word.endswith("?"))


EXPECTED_CALLS: Final = {
    name: list(map(_parameter, words))
    for name, *words in map(str.split, re.split(r"\n(?! )", _TABLE.strip()))
}
