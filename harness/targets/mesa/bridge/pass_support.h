/* What the generated calls of passes may use, besides their own helpers. */
#pragma once

#include "nir.h"

/* While a pass that links two stages runs, the one after `shader`. */
extern nir_shader *next_stage;

/* Many passes returned nothing before they learnt to report progress. */
#define PROGRESS_OF(call) \
   __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(call), void), ((call), 2), (call))
