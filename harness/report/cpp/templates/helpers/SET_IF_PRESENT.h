#include "first_that_compiles.h"

#define SET_IF_PRESENT(object, field, value) \
   first_that_compiles(&object, FORM(void(it->field = decltype(it->field)(value))), [](auto) {})
