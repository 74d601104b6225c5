#include <type_traits>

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
