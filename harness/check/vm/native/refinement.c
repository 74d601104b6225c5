/* Decides whether a target's run refines its source's. */
#include <math.h>

#include "judge.h"
#include "kernels.h"

static uint64_t
word_at(const uint8_t *bytes, size_t size)
{
   uint64_t word = 0;
   memcpy(&word, bytes, size);
   return word;
}

/* Whether the target's byte at `position` is one that the source's loose byte allows. */
static bool
loose_byte_matches(struct comparison bytes, size_t position, size_t end)
{
   unsigned extent = bytes.marks[position] >> EXTENT_SHIFT;
   if (!extent)
      return !((bytes.source[position] ^ bytes.target[position]) & ~bytes.details[position]);
   unsigned size = 1 << (31 - __builtin_clz(extent)), place = extent - size;
   size_t start = position - place;
   /* Partly overwritten, so which of its bytes are open is no longer known. */
   if (place > position || start + size > end ||
       (word_at(bytes.marks + start, size) & MARK_SHAPE * EACH_BYTE) != loose_pattern(size))
      return true;
   double ours = float_of(word_at(bytes.source + start, size), 8 * size);
   double theirs = float_of(word_at(bytes.target + start, size), 8 * size);
   double radius = float_of(word_at(bytes.details + start, size) << (64 - 8 * size), 64);
   return isnan(ours) ? isnan(theirs) : ours == theirs || fabs(ours - theirs) <= radius;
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
         if (mark & MARK_LOOSE && loose_byte_matches(bytes, at, size))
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
   struct comparison bytes = { source->data + at, source->marks + at, source->details + at,
                               target->data + at };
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
