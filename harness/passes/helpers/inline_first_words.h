/* Each bit of `words` names one of the first uniform buffer, which gets `value` plus its number. */
static inline bool
inline_first_words(nir_shader *shader, unsigned words, unsigned value)
{
   uint32_t values[32];
   uint16_t places[32];
   unsigned count = 0;
   for (unsigned place = 0; place < 32; place++) {
      values[count] = value + place;
      places[count] = place;
      count += words >> place & 1;
   }
   return nir_inline_uniforms(shader, count, values, places);
}
