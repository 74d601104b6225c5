/* Moves what only graphics stages have between the word stream and a shader. wire/stage_io.py is
 * the other end.
 */
#include "bridge.h"

#ifndef WITHOUT_GRAPHICS
#include "nir_xfb_info.h"

/* clang-format off */
/* Each list serves both directions, in the order of the stream's words or bits. */
#define VARIABLE_BITS(X) \
   X(patch) X(invariant) X(per_view) X(per_primitive) X(per_vertex) X(fb_fetch_output) \
   X(compact) X(always_active_io) X(centroid) X(sample) X(index)

#if HAVE_IO_SIGNED_ZERO
#define LATER_SEMANTICS(X) X(no_signed_zero, 1)
#else
#define LATER_SEMANTICS(X)
#endif

#define SEMANTICS_FIELDS(X) \
   X(location, 7) X(num_slots, 6) X(gs_streams, 8) X(dual_source_blend_index, 1) \
   X(high_16bits, 1) X(high_dvec2, 1) X(medium_precision, 1) X(interp_explicit_strict, 1) \
   X(fb_fetch_output, 1) X(per_view, 1) X(no_varying, 1) X(no_sysval_output, 1) \
   LATER_SEMANTICS(X)

/* The stages' own fields share their memory. */
#define INFO_FIELDS(X) \
   X(true, io_lowered) X(true, clip_distance_array_size) X(true, cull_distance_array_size) \
   X(tessellates, tess._primitive_mode) X(tessellates, tess.tcs_vertices_out) \
   X(emits, gs.vertices_in) X(emits, gs.vertices_out) X(emits, gs.invocations) \
   X(emits, gs.active_stream_mask) X(emits, gs.input_primitive) X(emits, gs.output_primitive)
/* clang-format on */

#define KINDS_OF_STAGE(info)                                                        \
   bool tessellates =                                                               \
      info->stage == MESA_SHADER_TESS_CTRL || info->stage == MESA_SHADER_TESS_EVAL; \
   bool emits = info->stage == MESA_SHADER_GEOMETRY

const uint32_t *
set_stage_info(shader_info *info, const uint32_t *words)
{
   KINDS_OF_STAGE(info);
#define SET(applies, field) \
   if (words++, applies)    \
      info->field = words[-1];
   INFO_FIELDS(SET)
#undef SET
   return words;
}

void
put_stage_info(const shader_info *info, struct words *out)
{
   KINDS_OF_STAGE(info);
#define PUT(applies, field) put(out, applies ? info->field : 0);
   INFO_FIELDS(PUT)
#undef PUT
}

const uint32_t *
set_slot(nir_variable *var, const uint32_t *words)
{
   var->data.location = *words++;
   var->data.location_frac = *words++;
   var->data.interpolation = *words++;
   var->data.precision = *words++;
   var->data.stream = *words++;
   uint32_t bits = *words++;
#define SET(field) var->data.field = bits & 1, bits >>= 1;
   VARIABLE_BITS(SET)
#undef SET
   return words;
}

void
put_slot(const nir_variable *var, struct words *out)
{
   uint32_t bits = 0, place = 0;
#define PUT(field) bits |= (var->data.field != 0) << place++;
   VARIABLE_BITS(PUT)
#undef PUT
   PUT_ALL(out, var->data.location, var->data.location_frac, var->data.interpolation,
           var->data.precision, var->data.stream, bits);
}

void
set_semantics(nir_intrinsic_instr *intrinsic, uint32_t word)
{
   nir_io_semantics semantics = { 0 };
#define SET(field, bits) semantics.field = word & ((1 << bits) - 1), word >>= bits;
   SEMANTICS_FIELDS(SET)
#undef SET
   nir_intrinsic_set_io_semantics(intrinsic, semantics);
}

uint32_t
semantics_word(const nir_intrinsic_instr *intrinsic)
{
   nir_io_semantics semantics = nir_intrinsic_io_semantics(intrinsic);
   uint32_t word = 0, place = 0;
#define PUT(field, bits) word |= (uint32_t)semantics.field << place, place += bits;
   SEMANTICS_FIELDS(PUT)
#undef PUT
   return word;
}

unsigned
words_of_index(unsigned index)
{
   return index == NIR_INTRINSIC_IO_XFB ? sizeof(nir_io_xfb) / sizeof(uint32_t) : 1;
}

/* Passes trust the summaries in `info`, which a driver has gathered by the time that it runs them.
 */
void
gather_summaries(nir_shader *shader)
{
   bool has_captures = false;
   nir_foreach_function_impl(impl, shader) {
      if (!impl->structured)
         return;
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            has_captures |= instr->type == nir_instr_type_intrinsic &&
                            nir_instr_xfb_write_mask(nir_instr_as_intrinsic(instr));
         }
      }
   }
   shader_info given = shader->info;
   nir_shader_gather_info(shader, nir_shader_get_entrypoint(shader));
   shader->info.num_images = given.num_images;
   shader->info.clip_distance_array_size = given.clip_distance_array_size;
   shader->info.cull_distance_array_size = given.cull_distance_array_size;
   if (given.stage == MESA_SHADER_GEOMETRY)
      shader->info.gs.active_stream_mask = given.gs.active_stream_mask;
   if (has_captures && shader->info.io_lowered)
      nir_gather_xfb_info_from_intrinsics(shader);
}

/* Mesa has no lookup by name. */
const glsl_type *
sampler_type_named(const char *name)
{
   const enum glsl_base_type bases[] = { GLSL_TYPE_FLOAT, GLSL_TYPE_INT, GLSL_TYPE_UINT };
   for (unsigned dim = 0; dim <= GLSL_SAMPLER_DIM_MS; dim++) {
      for (unsigned form = 0; form < 4 * ARRAY_SIZE(bases); form++) {
         const glsl_type *candidates[] = {
            glsl_sampler_type(dim, form & 1, form & 2, bases[form / 4]),
            glsl_texture_type(dim, form & 2, bases[form / 4]),
            form & 1 ? glsl_bare_shadow_sampler_type() : glsl_bare_sampler_type(),
         };
         for (unsigned i = 0; i < ARRAY_SIZE(candidates); i++) {
            if (!strcmp(glsl_get_type_name(candidates[i]), name))
               return candidates[i];
         }
      }
   }
   fprintf(stderr, "this release has no type %s\n", name);
   exit(1);
}
#endif
