/* Storage images: texels of whole 32- or 64-bit channels. */
#include "run.h"

/* The usual size along each coordinate, and then zeros. */
static const uint8_t *
extent_of(const struct instr *instr)
{
   const uint8_t *extent =
      image_extents[index_of(instr, INDEX_IMAGE_DIM)][index_of(instr, INDEX_IMAGE_ARRAY) != 0];
   if (!extent[0])
      decline("an unknown kind of image");
   return extent;
}

static lane
side_of(const struct region *image, const uint8_t *extent, unsigned axis)
{
   return axis >= 3 || !extent[axis] ? 1 : image->sides ? image->sides[axis] : extent[axis];
}

/* From one element of an array of images to the next. */
static lane
bytes_of(const struct region *image)
{
   const uint32_t *sides = image->sides;
   return sides ? (lane)TEXEL_BYTES * sides[0] * sides[1] * sides[2] * sides[3] : IMAGE_BYTES;
}

static const struct format *
format_of(const struct run *run, const struct instr *instr, struct pointer image)
{
   uint32_t declared = run->regions[image.regions[0]].format;
   for (size_t n = 0; n < run->lanes && source(instr, ROLE_DEREF); n++) {
      if (run->regions[image.regions[n]].format != declared)
         decline("a choice between images of different formats");
   }
   const struct format *format = &formats[index_of(instr, INDEX_FORMAT) ?: declared];
   if ((source(instr, ROLE_VALUE) ?: instr)->bits != format->bits)
      decline("an image access that converts its data's size");
   return format;
}

static struct pointer
texel_of(struct run *run, const struct instr *instr, struct pointer image, int64_t size,
         const flag *mask)
{
   const uint8_t *extent = extent_of(instr);
   const struct instr *coord = source(instr, ROLE_COORD), *lod = source(instr, ROLE_LOD);
   unsigned axes = 1 + (extent[1] != 0) + (extent[2] != 0);
   lane *offsets = fill(run, new_rows(run, 1), 0);
   flag *outside = new_mask(run);
   require_defined(run, coord, mask, "an image coordinate is undefined", axes);
   for (unsigned axis = axes; axis--;) {
      const lane *coordinates = bits_of(run, coord, axis);
      EACH_LANE(run, n) {
         lane side = side_of(&run->regions[image.regions[n]], extent, axis);
         offsets[n] = offsets[n] * side + coordinates[n];
         outside[n] |= coordinates[n] >= side;
      }
   }
   if (lod && lod->tag != TAG_UNDEF) {
      require_defined(run, lod, mask, "an image's level is undefined", 1);
      const lane *levels = bits_of(run, lod, 0);
      EACH_LANE(run, n)
         outside[n] |= levels[n] != 0;
   }
   EACH_LANE(run, n) {
      lane start = image.offsets[n] / HANDLE_BYTES * bytes_of(&run->regions[image.regions[n]]);
      offsets[n] = outside[n] ? -(lane)IMAGE_BYTES : start + offsets[n] * size;
   }
   return (struct pointer){ offsets, image.regions };
}

static void
load_texel(struct run *run, const struct instr *instr, struct pointer texel,
           const struct format *format, const flag *mask, struct value *out)
{
   struct offsets offsets = spaced(format->bits / 8, ones(MIN(format->channels, instr->width)));
   load(run, instr, texel, offsets, format->bits, mask, index_of(instr, INDEX_ACCESS), out);
   for (unsigned channel = format->channels; channel < instr->width; channel++) {
      fill(run, out->bits + channel * run->stride, channel == 3 ? format->one : 0);
      if (run->is_source)
         fill(run, out->marks + channel * run->stride, 0);
   }
}

static void
store_texel(struct run *run, const struct instr *instr, struct pointer texel,
            const struct format *format, const flag *mask)
{
   const struct instr *data = source(instr, ROLE_VALUE);
   struct value channels = new_value(run, &scratch, format->channels);
   for (size_t channel = 0, at = 0; channel < format->channels; channel++, at += run->stride) {
      bool is_given = channel < data->width;
      if (is_given)
         copy_rows(run, channels.bits + at, bits_of(run, data, channel), 1);
      else
         fill_junk(run, instr, data->bits, channel - data->width, channels.bits + at, NULL);
      if ((channels.is_marked = run->is_source) && is_given)
         copy_rows(run, channels.marks + at, marks_of(run, data, channel), 1);
      else if (run->is_source)
         fill(run, channels.marks + at, MARK_INDETERMINATE);
   }
   struct offsets offsets = spaced(format->bits / 8, ones(format->channels));
   store(run, texel, offsets, format->bits, &channels, mask, index_of(instr, INDEX_ACCESS));
}

void
access_image(struct run *run, const struct instr *instr, struct pointer image, const flag *mask,
             struct value *out)
{
   enum action action = instr->intrinsic->form->action;
   if (action == ACTION_SIZE) {
      const uint8_t *extent = extent_of(instr);
      for (unsigned axis = 0; axis < instr->width; axis++) {
         EACH_LANE(run, n)
            out->bits[axis * run->stride + n] =
               side_of(&run->regions[image.regions[n]], extent, axis) & ones(instr->bits);
      }
      return;
   }
   const struct format *format = format_of(run, instr, image);
   struct pointer texel = texel_of(run, instr, image, format->channels * format->bits / 8, mask);
   if (action == ACTION_LOAD)
      load_texel(run, instr, texel, format, mask, out);
   else if (action == ACTION_STORE)
      store_texel(run, instr, texel, format, mask);
   else
      atomic(run, instr, texel, mask, out);
}
