#include <set>
#include <tuple>
#include <vector>

using Claim = std::tuple<unsigned, const void *, const void *, unsigned, uint64_t, uint64_t>;
std::set<Claim> claimed;

void
nirfuzz_claim(unsigned kind, const void *subject, const void *other, unsigned component,
              uint64_t first, uint64_t second)
{
   claimed.emplace(kind, subject, other, component, first, second);
}

/* Null, and then each block and its instructions. */
std::vector<const void *>
parts_of(nir_shader *shader)
{
   std::vector<const void *> parts{ nullptr };
   nir_foreach_function_impl(impl, shader) {
      nir_foreach_block(block, impl) {
         parts.push_back(block);
         nir_foreach_instr(instr, block)
            parts.push_back(instr);
      }
   }
   return parts;
}
