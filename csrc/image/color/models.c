// color_convert in floats, for Lab and for pixel types other than uint8. A chunk of pixels becomes
// three planes of floats, and each step of a formula is a loop over those.
//
// Build: VBMI and VNNI
#include "image/color/channels.h"
#include "image/color/curves.h"
#include "image/color/formats.h"
#include "image/pixel_types.h"
#include "simd/real.h"

// In the order of Formula in models.py.
typedef enum { MIX, TO_HSV, FROM_HSV, TO_LAB, FROM_LAB } formula;

enum { CHUNK = 256 };

typedef struct {
  plane_params planes;
  int64_t formula;
  int64_t channels[2], swapped[2];
  double white;
  // Affine maps, as three rows of three weights and a bias. `outer` is between the model's own
  // numbers and the stored ones, and `inner` between linear RGB and XYZ.
  double outer[12], inner[12];
} model_params;

static const pc_field FIELDS[] = {PLANE_FIELDS,
                                  PC_FIELD(model_params, formula),
                                  PC_FIELD(model_params, channels),
                                  PC_FIELD(model_params, swapped),
                                  PC_FIELD(model_params, white),
                                  PC_FIELD(model_params, outer),
                                  PC_FIELD(model_params, inner),
                                  {0}};

typedef struct {
  const model_params *params;
  pc_dtype dtype;
  int size;
  real outer[12], inner[12];
  reals alpha[CHUNK / REAL_LANES]; // in the pixels' own type
} conversion;

// Pixels, and how many vectors of each plane hold them.
typedef struct {
  reals plane[3][CHUNK / REAL_LANES];
  int vectors;
} chunk;

typedef struct {
  reals c[3];
} triple;

PC_INLINE reals mixed(triple p, const real *row) {
  return (p.c[0] * row[0] + p.c[1] * row[1]) + (p.c[2] * row[2] + row[3]);
}

PC_INLINE reals greater_of(reals a, reals b) {
  return to_reals(REAL(max)(to_vreal(a), to_vreal(b)));
}

// Hue counts sixths of the circle, and saturation reaches 1, until `outer` scales them.
PC_INLINE triple to_hsv(reals r, reals g, reals b, const real *outer) {
  const reals value = greater_of(greater_of(r, g), b);
  const words is_red = (words)(value == r), is_green = (words)(value == g);
  const reals ahead = choose(is_red, g, choose(is_green, b, r));
  const reals behind = choose(is_red, b, choose(is_green, r, g));
  const reals chroma = value - choose((words)(ahead < behind), ahead, behind);
  const reals sixths = only_where(~is_red, choose(is_green, all(2), all(4)));
  const reals hue = only_where((words)(chroma != 0), (ahead - behind) / chroma + sixths);
  const reals saturation = only_where((words)(value != 0), chroma / magnitude_of(value));
  return (triple){
      {(hue + only_where((words)(hue < 0), all(6))) * outer[0], saturation * outer[5], value}};
}

PC_INLINE triple from_hsv(reals hue, reals saturation, reals value, const real *outer) {
  hue *= outer[0];
  hue -= 6 * to_reals(REAL(floor)(to_vreal(hue * (real)(1. / 6))));
  const reals chroma = saturation * outer[5] * value;
  return (triple){{value - chroma * in_unit_range(2 - magnitude_of(hue - 3)),
                   value - chroma * in_unit_range(magnitude_of(hue - 2) - 1),
                   value - chroma * in_unit_range(magnitude_of(hue - 4) - 1)}};
}

// The formulas that are one short step.
PC_INLINE triple converted(formula which, triple p, const real *m) {
  return which == TO_HSV     ? to_hsv(p.c[0], p.c[1], p.c[2], m)
         : which == FROM_HSV ? from_hsv(p.c[0], p.c[1], p.c[2], m)
                             : (triple){{mixed(p, m), mixed(p, m + 4), mixed(p, m + 8)}};
}

PC_INLINE void convert_planes(formula which, chunk *restrict p, const real *restrict m) {
  for (int i = 0, vectors = p->vectors; i < vectors; i++) {
    const triple result =
        converted(which, (triple){{p->plane[0][i], p->plane[1][i], p->plane[2][i]}}, m);
    for (int c = 0; c < 3; c++)
      p->plane[c][i] = result.c[c];
  }
}

PC_FUNCTION(mix, chunk *p, const real *m) { convert_planes(MIX, p, m); }

PC_INLINE void bend_by(curve *f, bool rough, chunk *p, real before, real after) {
  for (int c = 0; c < 3; c++)
    for (reals *at = p->plane[c], *end = at + p->vectors; at < end; at += TOGETHER) {
      reals v[TOGETHER];
      EACH_VECTOR v[k] = at[k] * before;
      f(v, rough);
      EACH_VECTOR at[k] = v[k] * after;
    }
}

PC_INLINE void to_lab(bool rough, chunk *p, const conversion *by) {
  bend_by(linear_from_srgb, rough, p, 1 / by->params->white, 1);
  mix(p, by->inner);
  bend_by(lab_root, rough, p, 1, 1);
  mix(p, by->outer);
}

PC_INLINE void from_lab(bool rough, chunk *p, const conversion *by) {
  mix(p, by->outer);
  bend_by(lab_cube, rough, p, 1, 1);
  mix(p, by->inner);
  bend_by(srgb_from_linear, rough, p, 1, by->params->white);
}

PC_FUNCTION(apply_formula, chunk *p, const conversion *by) {
  const formula which = by->params->formula;
  const bool rough = PC_REAL == PC_F32 && by->dtype == PC_U8;
  if (which == MIX)
    mix(p, by->outer);
  else if (which == TO_HSV)
    convert_planes(TO_HSV, p, by->outer);
  else if (which == FROM_HSV)
    convert_planes(FROM_HSV, p, by->outer);
  else if (which == TO_LAB)
    rough ? to_lab(true, p, by) : to_lab(false, p, by);
  else
    rough ? from_lab(true, p, by) : from_lab(false, p, by);
}

// The planes of `p` in the order of one side's channels.
static void list_planes(uint8_t **planes, chunk *p, bool swapped) {
  for (int c = 0; c < 3; c++)
    planes[c] = (uint8_t *)p->plane[swapped ? 2 - c : c];
}

// `stored` has room for the planes in the pixels' own type.
static void read_chunk(chunk *p, chunk *stored, const conversion *by, const plane_rows *rows,
                       int64_t x, int count) {
  const int channels = by->params->channels[SOURCE], given = by->params->planes.planes[SOURCE];
  if (given == 3 || channels == 1) {
    for (int c = 0; c < 3; c++)
      convert_pixels(p->plane[c], PC_REAL, rows->at[SOURCE][0][c % given] + x * by->size, by->dtype,
                     count);
    return;
  }
  uint8_t *planes[3];
  list_planes(planes, by->dtype == PC_REAL ? p : stored, by->params->swapped[SOURCE]);
  split_colors(planes, rows->at[SOURCE][0][0] + x * channels * by->size, channels, by->size,
               count * by->size);
  for (int c = 0; c < 3 && by->dtype != PC_REAL; c++)
    convert_pixels(p->plane[c], PC_REAL, stored->plane[c], by->dtype, count);
}

static void write_chunk(chunk *p, chunk *stored, const conversion *by, const plane_rows *rows,
                        int64_t x, int count) {
  const int channels = by->params->channels[TARGET];
  if (by->params->planes.planes[TARGET] == channels) {
    for (int c = 0; c < channels; c++)
      convert_pixels(rows->at[TARGET][0][c] + x * by->size, by->dtype, p->plane[c], PC_REAL, count);
    return;
  }
  for (int c = 0; c < 3 && by->dtype != PC_REAL; c++)
    convert_pixels(stored->plane[c], by->dtype, p->plane[c], PC_REAL, count);
  uint8_t *planes[4] = {[3] = (uint8_t *)by->alpha};
  list_planes(planes, by->dtype == PC_REAL ? p : stored, by->params->swapped[TARGET]);
  join_channels(rows->at[TARGET][0][0] + x * channels * by->size, planes, channels, by->size,
                count * by->size, rows->streams);
}

static void convert_blocks(const void *by, const plane_rows *rows, int64_t start, int64_t stop) {
  chunk p, stored;
  for (int64_t x = start; x < stop; x += CHUNK) {
    const int count = pc_min(CHUNK, stop - x);
    p.vectors = count / REAL_LANES;
    read_chunk(&p, &stored, by, rows, x, count);
    apply_formula(&p, by);
    write_chunk(&p, &stored, by, rows, x, count);
  }
}

// Converts three vectors of items in place. Those of two bytes are uint16, and are made gray.
PC_INLINE void convert_vectors(formula which, int size, vint *v, vint swaps, const real *m) {
  if (which != FROM_HSV)
    swap_where(swaps, &v[0], &v[2]);
  triple p;
  if (size == 2) {
    vint halves[2];
    for (int half = 0; half < 2; half++) {
      for (int c = 0; c < 3; c++)
        p.c[c] = REINTERPRET(reals, f32_from_i32(half ? u16_widen1(v[c]) : u16_widen0(v[c])));
      halves[half] = i32_round_f32(REINTERPRET(vf32, mixed(p, m)));
    }
    v[0] = u16_pack_i32(halves[0], halves[1]);
    return;
  }
  for (int c = 0; c < 3; c++)
    p.c[c] = REINTERPRET(reals, v[c]);
  p = converted(which, p, m);
  for (int c = 0; c < 3; c++)
    v[c] = REINTERPRET(vint, p.c[c]);
  if (which == FROM_HSV)
    swap_where(swaps, &v[0], &v[2]);
}

// Memory limits the short formulas, so the usual ones go straight from three channels to `results`.
PC_INLINE void convert_directly(formula which, int results, int size, const conversion *by,
                                const plane_rows *rows, int64_t start, int64_t stop) {
  const uint8_t *from = rows->at[SOURCE][0][0];
  uint8_t *to = rows->at[TARGET][0][0];
  const bool streams = rows->streams;
  const vint swaps = u8_splat(by->params->swapped[SOURCE] || by->params->swapped[TARGET] ? 255 : 0);
  real m[12];
  memcpy(m, by->outer, sizeof m);
  // Two vectors at a time hide each other's waits.
  for (int64_t at = start * size; at < stop * size; at += 2 * VECTOR_BYTES) {
    vint v[2][4];
#pragma GCC unroll 2
    for (int k = 0; k < 2; k++) {
      prefetch_block(from + 3 * (at + k * VECTOR_BYTES), 3);
      load_channels(v[k], from + 3 * (at + k * VECTOR_BYTES), 3, size);
      convert_vectors(which, size, v[k], swaps, m);
    }
#pragma GCC unroll 2
    for (int k = 0; k < 2; k++)
      if (results == 1)
        store_or_stream(to + at + k * VECTOR_BYTES, v[k][0], streams);
      else
        store_channels(to + 3 * (at + k * VECTOR_BYTES), v[k], 3, size, streams);
  }
}

PC_FUNCTION(convert_usual, const void *context, const plane_rows *rows, int64_t start,
            int64_t stop) {
  const conversion *by = context;
  if (by->params->formula == TO_HSV)
    convert_directly(TO_HSV, 3, sizeof(real), by, rows, start, stop);
  else if (by->params->formula == FROM_HSV)
    convert_directly(FROM_HSV, 3, sizeof(real), by, rows, start, stop);
  else if (PC_REAL == PC_F32 && by->dtype == PC_U16)
    convert_directly(MIX, 1, 2, by, rows, start, stop);
  else
    convert_directly(MIX, 1, sizeof(real), by, rows, start, stop);
}

static bool is_usual(const model_params *params, pc_dtype dtype) {
  if (params->channels[SOURCE] != 3 || params->planes.planes[SOURCE] != 1)
    return false;
  if (params->formula == MIX)
    return params->channels[TARGET] == 1 && (dtype == PC_REAL || dtype == PC_U16);
  return params->formula < TO_LAB && params->channels[TARGET] == 3 && dtype == PC_REAL;
}

static void run(const pc_job *job, const pc_window *window) {
  conversion by;
  by.params = job->params;
  by.dtype = job->in[0]->dtype;
  by.size = job->in[0]->itemsize;
  for (int k = 0; k < 12; k++) {
    by.outer[k] = by.params->outer[k];
    by.inner[k] = by.params->inner[k];
  }
  if (by.params->channels[TARGET] == 4) {
    reals whites[COUNT_OF(by.alpha)];
    for (int i = 0; i < COUNT_OF(whites); i++)
      whites[i] = all(by.params->white);
    convert_pixels(by.alpha, by.dtype, whites, PC_REAL, CHUNK);
  }
  walk_planes(job, window, is_usual(by.params, by.dtype) ? convert_usual : convert_blocks, &by);
}

PC_KERNELS({"color_model" PC_STRING(PC_TYPE), run, NULL, FIELDS, sizeof(model_params)});
