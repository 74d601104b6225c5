/* Prints this tree's numbering as JSON, so that nirfuzz can match everything by name. */
#include "bridge.h"

static void
describe_operand(nir_alu_type type, unsigned width, const char *after)
{
   nir_alu_type base = nir_alu_type_get_base_type(type);
   char kind = base == nir_type_float  ? 'f'
               : base == nir_type_bool ? 'b'
               : base == nir_type_int  ? 'i'
                                       : 'u';
   printf("[\"%c\", %u, %u]%s", kind, nir_alu_type_get_type_size(type), width, after);
}

static void
describe_opcode(const nir_op_info *info)
{
   nir_alu_instr every_flag = { .op = info - nir_op_infos };
   set_alu_flags(&every_flag, ~(ALU_NO_SIGNED_WRAP | ALU_NO_UNSIGNED_WRAP));
   printf("{\"name\": \"%s\", \"commutative\": %d, \"float_flags\": %u, \"operands\": [",
          info->name, !!(info->algebraic_properties & NIR_OP_IS_2SRC_COMMUTATIVE),
          get_alu_flags(&every_flag));
   for (unsigned i = 0; i < info->num_inputs; i++)
      describe_operand(info->input_types[i], info->input_sizes[i], ", ");
   describe_operand(info->output_type, info->output_size, "]}");
}

static void
describe_intrinsic(const nir_intrinsic_info *info)
{
   printf("{\"name\": \"%s\", \"sources\": %u, \"indices\": [", info->name, info->num_srcs);
   for (unsigned i = 0; i < info->num_indices; i++)
      printf("%s\"%s\"", i ? ", " : "", nir_intrinsic_index_names[info->indices[i]]);
   printf("]}");
}

void
describe(void)
{
   printf("{\"opcodes\": [");
   for (unsigned op = 0; op < nir_num_opcodes; op++) {
      printf(op ? ",\n" : "\n");
      describe_opcode(&nir_op_infos[op]);
   }
   printf("],\n\"intrinsics\": [");
   for (unsigned op = 0; op < nir_num_intrinsics; op++) {
      printf(op ? ",\n" : "\n");
      describe_intrinsic(&nir_intrinsic_infos[op]);
   }
   printf("],\n\"constants\": {");
   for (const struct constant *constant = constants; constant->name; constant++)
      printf("%s\"%s\": %u", constant == constants ? "\n" : ",\n", constant->name, constant->value);
   printf("}}\n");
}
