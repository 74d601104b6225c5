"""The methods by which the evaluator of `evaluator_text.py` reaches memory."""

from typing import Final

MEMORY_METHODS: Final = """\
   uint64_t buffer(unsigned mode, unsigned binding = 0)
   {
      return bound.count({mode, binding}) ? bound[{mode, binding}] : NOWHERE;
   }

   static uint64_t moved(unsigned mode, uint64_t address, int64_t by)
   {
      bool is_near = -SPAN / 2 < by && by < SPAN / 2;
      return is_near || mode == nir_var_mem_global ? address + by : NOWHERE;
   }

   /* NULL if it is out of bounds. */
   uint8_t *locate(unsigned mode, uint64_t address, unsigned size)
   {
#if global
      if (mode == nir_var_mem_global) {
         auto page = std::find(global_pages.begin(), global_pages.end(), address / $page_bytes);
         if (page == global_pages.end())
            return NULL;
         uint64_t start = buffer(mode) + (page - global_pages.begin()) * $page_bytes;
         address = start + address % $page_bytes;
      }
#endif
      range within = ranges[address / SPAN < ranges.size() ? address / SPAN : 0];
      return address % SPAN + size <= within.size ? &memory[within.start + address % SPAN] : NULL;
   }

   /* A boolean is a 32-bit 0 or 1. A stray load may be speculative, so it is no fault. */
   value load(unsigned mode, uint64_t address, unsigned count, unsigned bits, unsigned step = 0)
   {
      value result = {};
      unsigned size = bits == 1 ? 4 : bits / 8;
      for (unsigned c = 0; c < count; c++) {
         uint8_t *bytes = locate(mode, address + c * (step ? step : size), size);
         result[c] = bytes ? stored(bytes - memory.data(), size) : UNDEFINED;
         result[c] = bits == 1 ? result[c] != 0 : result[c] & BITFIELD64_MASK(bits);
      }
      return result;
   }

   void store(unsigned mode, uint64_t address, value data, unsigned mask, unsigned bits,
              unsigned step = 0)
   {
      unsigned size = bits == 1 ? 4 : bits / 8;
      u_foreach_bit(c, mask) {
         uint8_t *bytes = locate(mode, address + c * (step ? step : size), size);
         if (!bytes)
            fault = "a store is out of bounds or misaligned";
         for (unsigned i = 0; bytes && i < size; i++)
            bytes[i] = (bits == 1 ? data[c] != 0 : data[c]) >> 8 * i;
      }
   }

#if allocations
   std::map<const void *, uint64_t> allocations;

   uint64_t allocation(const void *owner, size_t size)
   {
      if (!allocations.count(owner)) {
         allocations[owner] = add_range(memory.size(), size);
         memory.resize(memory.size() + size, (uint8_t)UNDEFINED);
      }
      return allocations[owner];
   }

#endif
#if offsets
   uint64_t address_of(nir_intrinsic_instr *intr, unsigned mode, uint64_t start, uint64_t offset)
   {
#if shifts
      offset <<= nir_intrinsic_has_offset_shift(intr) ? nir_intrinsic_offset_shift(intr) : 0;
#endif
      if (nir_intrinsic_has_base(intr))
         offset = (uint32_t)(offset + nir_intrinsic_base(intr));
      unsigned multiple = nir_intrinsic_has_align_mul(intr) ? nir_intrinsic_align_mul(intr) : 0;
      if (multiple && (offset - nir_intrinsic_align_offset(intr)) % multiple)
         return NOWHERE;
      return moved(mode, start, offset);
   }

#endif
#if derefs
   static nir_deref_instr *deref(nir_intrinsic_instr *intr, unsigned i = 0)
   {
      return nir_src_as_deref(intr->src[i]);
   }

   uint64_t address_of(nir_variable *var)
   {
#if shared_blocks
      if (var->data.mode == nir_var_mem_shared && glsl_type_is_interface(var->type))
         return buffer(nir_var_mem_shared);
#endif
      if (var->constant_initializer || var->data.mode & nir_var_mem_generic)
         return allocation(var, layout(var->type).size);
      unsigned mode = var->data.mode;
      return buffer(mode, mode == nir_var_mem_push_const ? 0 : var->data.binding);
   }

   uint64_t address_of(nir_deref_instr *link)
   {
      if (link->deref_type == nir_deref_type_var)
         return address_of(link->var);
      uint64_t address = get(link->parent);
      nir_deref_instr *parent = nir_deref_instr_parent(link);
      if (link->deref_type == nir_deref_type_cast) {
#if windows
         if (link->modes != nir_var_mem_global && address < SPAN)
            address += buffer(link->modes);
#endif
         unsigned multiple = link->cast.align_mul;
         return multiple && (address - link->cast.align_offset) % multiple ? NOWHERE : address;
      }
      if (link->deref_type == nir_deref_type_struct)
         return address + layout(parent->type).offsets[link->strct.index];
      if (link->deref_type == nir_deref_type_array_wildcard)
         return address;
      int64_t index = util_sign_extend(get(link->arr.index), link->arr.index.ssa->bit_size);
      nir_deref_instr *array = link;
      while (array->deref_type == nir_deref_type_ptr_as_array)
         array = nir_deref_instr_parent(array);
      uint64_t step = array->deref_type == nir_deref_type_cast
                         ? array->cast.ptr_stride
                         : layout(nir_deref_instr_parent(array)->type).step;
      return moved(link->modes, address, index * step);
   }

#endif
#if leaves
   using leaf = std::pair<uint64_t, const glsl_type *>;

   /* The address and type of each vector or scalar within. */
   static void find_leaves(uint64_t address, const glsl_type *type, std::vector<leaf> &found)
   {
      if (glsl_type_is_vector_or_scalar(type))
         return found.push_back({address, type});
      layout whole(type);
      for (unsigned i = 0; i < glsl_get_length(type); i++) {
         if (glsl_type_is_struct_or_ifc(type))
            find_leaves(address + whole.offsets[i], glsl_get_struct_field(type, i), found);
         else
            find_leaves(address + i * whole.step, glsl_get_array_element(type), found);
      }
   }

   void store(unsigned mode, leaf place, value data)
   {
      auto [address, type] = place;
      store(mode, address, data, BITFIELD_MASK(glsl_get_vector_elements(type)),
            glsl_get_bit_size(type), layout(type).step);
   }

#endif
#if initializers
   void initialize(nir_constant *constant, const leaf *&next)
   {
      for (unsigned i = 0; i < constant->num_elements; i++)
         initialize(constant->elements[i], next);
      if (constant->num_elements)
         return;
      value data;
      for (unsigned c = 0; c < data.size(); c++)
         data[c] = nir_const_value_as_uint(constant->values[c], glsl_get_bit_size(next->second));
      store(nir_var_shader_temp, *next++, data);
   }

   void initialize(nir_variable *var)
   {
      if (!var->constant_initializer)
         return;
      std::vector<leaf> leaves;
      find_leaves(address_of(var), var->type, leaves);
      const leaf *next = leaves.data();
      initialize(var->constant_initializer, next);
   }

#endif
#if copies
   std::vector<leaf> leaves_of(nir_deref_instr *link)
   {
      std::vector<leaf> found;
      find_leaves(values[&link->def][0], link->type, found);
      for (; link && link->deref_type != nir_deref_type_cast; link = nir_deref_instr_parent(link)) {
         if (link->deref_type != nir_deref_type_array_wildcard)
            continue;
         const glsl_type *array = nir_deref_instr_parent(link)->type;
         size_t total = found.size() * glsl_get_length(array);
         for (size_t i = 0; found.size() < total; i++)
            found.push_back({found[i].first + layout(array).step, found[i].second});
      }
      return found;
   }

   void copy(nir_deref_instr *to, nir_deref_instr *from)
   {
      std::vector<value> data;
      for (auto [address, type] : leaves_of(from)) {
         data.push_back(load(from->modes, address, glsl_get_vector_elements(type),
                             glsl_get_bit_size(type), layout(type).step));
      }
      unsigned i = 0;
      for (leaf place : leaves_of(to))
         store(to->modes, place, data[i++]);
   }

#endif
#if memcpys
   void copy_bytes(nir_intrinsic_instr *intr)
   {
      std::vector<value> data;
      for (uint64_t i = 0; i < get(intr->src[2]) && i < SPAN / 2; i++)
         data.push_back(load(deref(intr, 1)->modes, get(intr->src[1]) + i, 1, 8));
      for (uint64_t i = 0; i < data.size(); i++)
         store(deref(intr)->modes, get(intr->src[0]) + i, data[i], 1, 8);
   }

#endif
#if registers
   uint64_t register_address(nir_intrinsic_instr *intr, const nir_src &reg, uint32_t index)
   {
      nir_intrinsic_instr *decl = nir_reg_get_decl(reg.ssa);
      unsigned bits = nir_intrinsic_bit_size(decl);
      uint64_t size = nir_intrinsic_num_components(decl) * (bits == 1 ? 4 : bits / 8);
      uint64_t start = allocation(decl, size * MAX2(nir_intrinsic_num_array_elems(decl), 1));
      return moved(0, start, size * (uint32_t)(nir_intrinsic_base(intr) + index));
   }

#endif
#if images
   static pipe_format format_of(nir_intrinsic_instr *intr)
   {
      nir_deref_instr *handle = nir_src_as_deref(intr->src[0]);
      nir_variable *var = handle ? nir_deref_instr_get_variable(handle) : NULL;
      pipe_format format = nir_intrinsic_format(intr);
      return var && !format ? var->data.image.format : format;
   }

   static unsigned channels_of(nir_intrinsic_instr *intr)
   {
      return format_of(intr) ? util_format_get_nr_components(format_of(intr)) : 4;
   }

   static value extent_of(nir_intrinsic_instr *intr)
   {
      const value extents[] = $extents;
      return extents[nir_image_intrinsic_coord_components(intr) - 1];
   }

   uint64_t texel_address(nir_intrinsic_instr *intr, uint64_t image, unsigned bits)
   {
      uint64_t index = 0;
      for (int axis = nir_image_intrinsic_coord_components(intr) - 1; axis >= 0; axis--) {
         uint64_t size = extent_of(intr)[axis], coordinate = values[intr->src[1].ssa][axis];
         if (coordinate >= size)
            return NOWHERE;
         index = index * size + coordinate;
      }
      return image + index * channels_of(intr) * bits / 8;
   }

#endif
#if atomics
   uint64_t apply(nir_op op, unsigned bits, uint64_t a, uint64_t b, unsigned result_bits)
   {
      nir_const_value first = nir_const_value_for_raw_uint(a, bits), result = {};
      nir_const_value second = nir_const_value_for_raw_uint(b, bits), *srcs[] = {&first, &second};
      fold(op, &result, 1, bits, srcs);
      return nir_const_value_as_uint(result, result_bits);
   }

   value atomic(nir_intrinsic_instr *intr, unsigned mode, uint64_t address, UNUSED uint64_t compare,
                uint64_t data)
   {
      unsigned bits = intr->def.bit_size;
      uint64_t old = load(mode, address, 1, bits)[0];
      switch (nir_intrinsic_atomic_op(intr)) {
      $atomic_cases
      default:
         fault = "this test cannot fold that atomic operation";
      }
      store(mode, address, {data}, 1, bits);
      return {old};
   }

#endif
"""
