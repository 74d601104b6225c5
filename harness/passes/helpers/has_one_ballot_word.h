#include "ballot_words.h"

static inline bool
has_one_ballot_word(const nir_shader *shader, unsigned bits, unsigned wanted)
{
   return ballot_words(shader, bits, wanted) == 1;
}
