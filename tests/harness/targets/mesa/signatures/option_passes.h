/* Types that the passes' file takes from a header of its own. */
#include "nir.h"

typedef enum {
   rewrite_sub = 1 << 0,
   rewrite_neg = 1 << 1,
   rewrite_not = 1 << 2,
} rewrite_flags;

enum rewrite_style { STYLE_PLAIN, STYLE_SWAPPED, STYLE_COUNT };

typedef bool (*rewrite_filter)(const nir_alu_instr *alu, unsigned depth, const void *data);

typedef struct rewrite_options {
   rewrite_flags ops;
   struct {
      uint8_t min_bit_size;
      unsigned max_components : 3;
   } limits;
   enum rewrite_style style;
   bool vectors_too : 1;
   bool assume_no_overflow : 1;
   rewrite_filter filter;
   const void *filter_data;
} rewrite_options;
