#include <type_traits>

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
