/* Decides whether a target's run refines its source's. */
#include "judge.h"

static uint64_t
word_at(const uint8_t *bytes, size_t size)
{
   uint64_t word = 0;
   memcpy(&word, bytes, size);
   return word;
}

static bool
is_nan(uint64_t word, unsigned size)
{
   return (word & ones(8 * size - 1)) > (size == 2   ? 0x7C00
                                         : size == 4 ? 0x7F800000
                                                     : 0x7FF0000000000000);
}

static bool
loose_float_matches(struct comparison bytes, size_t position, size_t end)
{
   unsigned size = 1 << (bytes.marks[position] >> 3 & 3), place = bytes.marks[position] >> 5;
   size_t start = position - place;
   /* Partly overwritten, so which of its bytes are open is no longer known. */
   if (place > position || start + size > end ||
       (word_at(bytes.marks + start, size) & ~(MARK_INEXACT * EACH_BYTE)) != loose_pattern(size))
      return true;
   uint64_t theirs = word_at(bytes.target + start, size);
   return is_nan(word_at(bytes.source + start, size), size) ? is_nan(theirs, size)
                                                            : !(theirs & ones(8 * size - 1));
}

enum severity
compare_bytes(struct comparison bytes, size_t size)
{
   enum severity worst = SAME;
   if (!memcmp(bytes.source, bytes.target, size))
      return SAME;
   /* Each resource is padded to whole words. */
   for (size_t word = 0; word < size; word += 8) {
      if (!memcmp(bytes.source + word, bytes.target + word, 8))
         continue;
      for (size_t at = word; at < word + 8; at++) {
         uint8_t mark = bytes.marks[at];
         if (bytes.source[at] == bytes.target[at] || mark & MARK_INDETERMINATE ||
             (bytes.only && !bytes.only[at]))
            continue;
         if (mark & MARK_LOOSE && loose_float_matches(bytes, at, size))
            continue;
         if (!(mark & MARK_INEXACT))
            return WRONG;
         worst = SUSPECT;
      }
   }
   return worst;
}

enum severity
severity_of(const struct run *source, const struct run *target, size_t input)
{
   size_t size = source->inputs->size, at = input * size;
   if (source->stops[input])
      return SAME;
   struct comparison bytes = { source->data + at, source->marks + at, target->data + at };
   enum severity severity = target->stops[input] ? WRONG : compare_bytes(bytes, size);
   return source->inexact_path[input] ? MIN(severity, SUSPECT) : severity;
}

bool
stores_something_defined(const struct run *source)
{
   size_t size = source->inputs->size;
   EACH_INPUT(source, input) {
      for (size_t at = input * size; !source->stops[input] && at < (input + 1) * size; at++) {
         if (source->claims[at] & WRITE && !(source->marks[at] & MARK_INDETERMINATE))
            return true;
      }
   }
   return false;
}
