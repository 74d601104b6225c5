/* Lists of words that grow. */
#include "bridge.h"

uint32_t *
words_extend(struct words *words, size_t count)
{
   if (words->count + count > words->capacity) {
      words->capacity = 2 * (words->count + count) + 1024;
      words->data = realloc(words->data, words->capacity * sizeof(uint32_t));
      if (!words->data)
         abort();
   }
   words->count += count;
   return words->data + words->count - count;
}

void
words_append(struct words *words, const struct words *more)
{
   if (more->count)
      memcpy(words_extend(words, more->count), more->data, more->count * sizeof(uint32_t));
}

bool
words_equal(const struct words *a, const struct words *b)
{
   return a->count == b->count && !memcmp(a->data, b->data, a->count * sizeof(uint32_t));
}
