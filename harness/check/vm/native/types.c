/* Types and their layout, as in `ir/types.py`. */
#include "shader.h"

#define MOST_BYTES (1ll << 30)

struct type_reader {
   struct arena *arena;
   struct reader words;
   const struct type **types;
   unsigned count;
};

static struct type *
new_type(struct type_reader *reader, struct type type)
{
   if (type.size > MOST_BYTES || type.step > MOST_BYTES)
      decline("a type that is too large");
   return copy_of(reader->arena, &type, sizeof(type));
}

static const struct type *
get_type(struct type_reader *reader)
{
   return reader->types[below(get(&reader->words), reader->count)];
}

static const struct type *
vector(struct type_reader *reader, unsigned bits, uint32_t width, uint32_t stride, uint32_t align)
{
   struct type type = { VECTOR, bits, bits == 1 ? BOOL_BYTES : bits / 8 };
   type.length = below(width - 1, MAX_WIDTH) + 1;
   type.step = stride ?: type.scalar_size;
   type.size = type.step * (width - 1) + type.scalar_size;
   type.align = align ?: type.scalar_size;
   return new_type(reader, type);
}

static const struct type *
read_numeric(struct type_reader *reader)
{
   const uint32_t *words = skip(&reader->words, 6);
   unsigned bits = scalar_bits[translate(&scalar_numbering, words[0])];
   uint32_t rows = words[1], columns = below(words[2] - 1, MAX_WIDTH) + 1;
   uint32_t stride = words[3], is_row_major = words[4], align = words[5];
   if (columns == 1)
      return vector(reader, bits, rows, stride, align);

   const struct type *column =
      is_row_major ? vector(reader, bits, rows, stride, 0) : vector(reader, bits, rows, 0, align);
   struct type type = { MATRIX, .length = columns, .element = column };
   type.step = is_row_major ? column->scalar_size : stride ?: column->size;
   type.size = type.step * (columns - 1) + column->size;
   type.align = align ?: column->scalar_size;
   return new_type(reader, type);
}

static const struct type *
read_array(struct type_reader *reader)
{
   struct type type = { ARRAY, .element = get_type(reader) };
   type.length = below(get(&reader->words), MOST_BYTES);
   type.align = type.element->align;
   type.step = get(&reader->words);
   type.is_crowded = type.element->kind == VECTOR ? type.step && type.step < type.element->size
                                                  : type.element->is_crowded;
   if (!type.step || type.is_crowded)
      type.step = round_up(type.element->size, type.align);
   type.size = type.step * ((type.length ?: RUNTIME_ARRAY_LENGTH) - 1) + type.element->size;
   return new_type(reader, type);
}

static const struct type *
read_struct(struct type_reader *reader)
{
   get_name(&reader->words);
   const uint32_t *head = skip(&reader->words, 4);
   bool is_packed = head[1], has_offsets = head[3] < 2;
   struct field *fields = NEW(reader->arena, struct field, head[3]);
   struct type type = { STRUCT, .is_interface = head[0], .length = head[3], .align = 1,
                        .fields = fields };
   for (unsigned i = 0; i < type.length; i++) {
      get_name(&reader->words);
      fields[i].type = get_type(reader);
      fields[i].offset = get(&reader->words);
      has_offsets |= fields[i].offset != 0;
      type.is_crowded |= fields[i].type->is_crowded;
   }
   for (struct field *field = fields; field < fields + type.length; field++) {
      int64_t align = is_packed ? 1 : field->type->align;
      if (!has_offsets || type.is_crowded || field->offset == NO_OFFSET)
         field->offset = round_up(type.size, align);
      type.size = MAX(type.size, field->offset + field->type->size);
      type.align = MAX(type.align, align);
   }
   type.align = head[2] ?: type.align;
   return new_type(reader, type);
}

static const struct type *
read_type(struct type_reader *reader)
{
   switch (get(&reader->words)) {
   case TYPE_NUMERIC:
      return read_numeric(reader);
   case TYPE_ARRAY:
      return read_array(reader);
   case TYPE_STRUCT:
      return read_struct(reader);
   case TYPE_IMAGE: {
      const uint32_t *words = skip(&reader->words, 3);
      translate(&image_dim_numbering, words[0]);
      translate(&scalar_numbering, words[2]);
      return new_type(reader, (struct type){ IMAGE, .size = HANDLE_BYTES, .align = HANDLE_BYTES });
   }
   default:
      get_name(&reader->words);
      return new_type(reader, (struct type){ IMAGE, .size = HANDLE_BYTES, .align = HANDLE_BYTES });
   }
}

/* `words` are those that it was read from. */
static uint64_t
type_digest(const struct type *type, const uint32_t *words)
{
   const uint32_t shape[] = { type->kind, type->length, type->step, type->size, type->align };
   uint64_t digest = digest_of(type->element ? type->element->digest : 0, shape, COUNT_OF(shape));
   if (words[0] == TYPE_NUMERIC || words[0] == TYPE_IMAGE)
      digest = digest_of(digest, words, words[0] == TYPE_IMAGE ? 4 : 7);
   for (uint32_t i = 0; type->kind == STRUCT && i < type->length; i++)
      digest = scramble(digest + type->fields[i].type->digest + type->fields[i].offset);
   return digest;
}

const struct type **
read_types(struct arena *arena, struct reader *words, unsigned *count)
{
   uint32_t length = get(words);
   const uint32_t *first = skip(words, length);
   struct type_reader reader = { arena,
                                 { first, first + length },
                                 NEW(arena, const struct type *, length) };
   while (reader.words.next < reader.words.end) {
      const uint32_t *start = reader.words.next;
      struct type *type = (struct type *)read_type(&reader);
      type->digest = type_digest(type, start);
      reader.types[reader.count++] = type;
   }
   *count = reader.count;
   return reader.types;
}

void
visit_leaves(const struct type *type, int64_t offset, leaf_visitor *visit, void *context)
{
   if (type->kind == VECTOR) {
      visit(type, offset, context);
      return;
   }
   for (uint32_t i = 0; i < type->length; i++) {
      if (type->kind == STRUCT)
         visit_leaves(type->fields[i].type, offset + type->fields[i].offset, visit, context);
      else
         visit_leaves(type->element, offset + i * type->step, visit, context);
   }
}
