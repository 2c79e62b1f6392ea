// Correlation with any taps. Their values choose the narrowest lanes that keep integers exact.
#include "elementwise/map.h"
#include "filters/lanes.h"

typedef struct {
  union {
    int16_t i16;
    float f32;
    double f64;
  } value;
  int32_t row, offset; // in the ring, and in bytes along it
} tap;

typedef struct {
  const tap *taps;
  int64_t count;
  pc_dtype result;
  double divisor;
  map_params narrowing;
} filter;

PC_INLINE void correlate(const stencil_row *row, pc_dtype lanes, pc_dtype pixels, int vectors,
                         char *sums, int64_t start, int64_t stop) {
  const filter *by = row->context;
  const tap *taps = by->taps, *end = taps + by->count;
  char *const *ring = row->ring;
  const int64_t at = row->at * lane_size(lanes);
  for (int64_t i = start; i < stop; i += vectors * VECTOR_BYTES) {
    if (pixels == PC_F32) {
      fetch(row->next.source, i, vectors * VECTOR_BYTES);
      fetch(row->next.out[0], i, vectors * VECTOR_BYTES);
    }
    vint block[MOST_VECTORS];
    for (int v = 0; v < vectors; v++)
      block[v] = v_zero();
    for (const tap *each = taps; each < end; each++) {
      const char *line = ring[each->row] + each->offset + at + i;
      const vint weight = lanes_splat(lanes, &each->value);
      for (int v = 0; v < vectors; v++)
        block[v] = lanes_mul_add(lanes, pixels, v_load(line + v * VECTOR_BYTES), weight, block[v]);
    }
    for (int v = 0; v < vectors; v++)
      v_store(sums + i + v * VECTOR_BYTES, block[v]);
  }
}

// For the sums that these lanes hold, a correctly rounded quotient is on the same side of every
// half as the exact one.
PC_INLINE void divide(char *quotients, const char *sums, pc_dtype lanes, int64_t count,
                      double divisor) {
  if (lanes == PC_F64)
    for (int64_t i = 0; i < count; i += F64_LANES)
      f64_store(quotients + 8 * i, f64_div(f64_load(sums + 8 * i), f64_splat(divisor)));
  else
    for (int64_t i = 0; i < count; i += F32_LANES) {
      const vf32 sum =
          lanes == PC_I16 ? f32_from_i32(i32_load_i16(sums + 2 * i)) : f32_load(sums + 4 * i);
      f32_store(quotients + 4 * i, f32_div(sum, f32_splat(divisor)));
    }
}

PC_INLINE void filter_row(const stencil_row *row, pc_dtype lanes, pc_dtype pixels) {
  const filter *by = row->context;
  const int size = lane_size(lanes);
  widen_source(row, lanes, pixels, ring_at(row, row->height - 1, 0, 0, size), 0);
  char *out = row->out[0];
  if (!out)
    return;
  const bool divides = by->divisor != 1;
  const pc_dtype type = divides && lanes == PC_I16 ? PC_F32 : lanes;
  char *results = type == by->result ? out : row->work;
  char *sums = type == lanes ? results : row->work + 4 * row->count;
  const int64_t bytes = row->count * size, bulk = bytes & -(MOST_VECTORS * VECTOR_BYTES);
  correlate(row, lanes, pixels, MOST_VECTORS, sums, 0, bulk);
  correlate(row, lanes, pixels, size, sums, bulk, bytes);
  if (divides)
    divide(results, sums, lanes, row->count, by->divisor);
  if (results != out)
    convert_row(&(map_row){{results},
                           {-1},
                           out,
                           out + row->count * lane_size(by->result),
                           &by->narrowing,
                           type,
                           by->result});
}

STENCIL_ROW(filter2d_small_u8) { filter_row(row, PC_I16, PC_U8); }
STENCIL_ROW(filter2d_u8) { filter_row(row, PC_F32, PC_U8); }
STENCIL_ROW(filter2d_large_u8) { filter_row(row, PC_F64, PC_U8); }
STENCIL_ROW(filter2d_f32) { filter_row(row, PC_F32, PC_F32); }

static stencil stencil_for(pc_dtype lanes, pc_dtype pixels) {
  return (stencil){pixels == PC_F32  ? filter2d_f32
                   : lanes == PC_I16 ? filter2d_small_u8
                   : lanes == PC_F32 ? filter2d_u8
                                     : filter2d_large_u8,
                   1, lane_size(lanes), 8};
}

static double tap_at(const pc_view *taps, int64_t y, int64_t x) {
  const void *p = (char *)pc_row(taps, y) + x * taps->stride[1];
  switch (taps->dtype) {
  case PC_I8:
    return *(const int8_t *)p;
  case PC_U16:
    return *(const uint16_t *)p;
  case PC_I16:
    return *(const int16_t *)p;
  case PC_U32:
    return *(const uint32_t *)p;
  case PC_I32:
    return *(const int32_t *)p;
  case PC_U64:
    return *(const uint64_t *)p;
  case PC_I64:
    return *(const int64_t *)p;
  case PC_F32:
    return *(const float *)p;
  case PC_F64:
    return *(const double *)p;
  default:
    return *(const uint8_t *)p;
  }
}

static bool is_exact(const pc_job *job) {
  return job->in[0]->dtype == PC_U8 && job->in[1]->dtype != PC_F32 && job->in[1]->dtype != PC_F64;
}

// `largest` bounds the sums.
static pc_dtype choose_lanes(const pc_job *job, double largest, double divisor) {
  if (!is_exact(job))
    return PC_F32;
  if (largest >= 1 << 22 || __builtin_fabs(divisor) >= 1 << 22 || divisor != (int32_t)divisor)
    return PC_F64;
  return largest <= INT16_MAX ? PC_I16 : PC_F32;
}

static int64_t table_size(const pc_job *job) {
  return pc_round_up(pc_size(job->in[1]) * sizeof(tap), PC_ALIGNMENT);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const stencil widest = stencil_for(is_exact(job) ? PC_F64 : PC_F32, job->in[0]->dtype);
  needs->scratch = table_size(job) + stencil_scratch(job, &widest);
}

static void run(const pc_job *job, const pc_window *window) {
  const stencil_params *params = job->params;
  const pc_dtype pixels = job->in[0]->dtype;
  tap *taps = job->scratch;
  filter by = {
      taps, 0, job->out[0]->dtype, params->divisor, {.rounding = params->rounding, .scale = 1}};
  double largest = 0;
  for (int y = 0; y < params->height; y++)
    for (int x = 0; x < params->width; x++) {
      const double value = tap_at(job->in[1], y, x);
      largest += 255 * __builtin_fabs(value);
      // A zero still has to pass a NaN on.
      if (value != 0 || pixels == PC_F32)
        taps[by.count++] = (tap){{.f64 = value}, y, x * pc_channels(job->in[0])};
    }
  const pc_dtype lanes = choose_lanes(job, largest, params->divisor);
  for (tap *each = taps; each < taps + by.count; each++) {
    const double value = each->value.f64;
    each->offset *= lane_size(lanes);
    if (lanes == PC_I16)
      each->value.i16 = (int16_t)value;
    else if (lanes == PC_F32)
      each->value.f32 = (float)value;
  }
  const stencil chosen = stencil_for(lanes, pixels);
  stencil_apply(job, window, &chosen, &by, (char *)job->scratch + table_size(job));
}

PC_KERNELS({"filter2d", run, NULL, stencil_fields, sizeof(stencil_params), prepare});
