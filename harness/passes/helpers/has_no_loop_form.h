/* The atomics that a device is taken to have: those that the pass has no loop for. */
static inline bool
has_no_loop_form(const nir_instr *instr, const void *data)
{
   nir_atomic_op op = nir_intrinsic_atomic_op(nir_instr_as_intrinsic(instr));
   bool is_float = op == nir_atomic_op_fadd || op == nir_atomic_op_fmin || op == nir_atomic_op_fmax;
   bool is_order = op == nir_atomic_op_imin || op == nir_atomic_op_umin ||
                   op == nir_atomic_op_imax || op == nir_atomic_op_umax;
   bool is_logic = op == nir_atomic_op_iand || op == nir_atomic_op_ior || op == nir_atomic_op_ixor;
   return !is_float && !is_order && !is_logic && op != nir_atomic_op_iadd;
}
