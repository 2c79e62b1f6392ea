// Correlation with any taps. Their values choose the narrowest lanes that keep integers exact.
//
// Build: no scheduling
#include <math.h>

#include "elementwise/map.h"
#include "image/filters/correlate.h"
#include "image/filters/wide.h"
#include "platform/overflow.h"

typedef struct {
  union {
    int16_t i16;
    float f32;
    double f64;
  } value;
  int64_t row, offset; // in the ring, and in bytes along it
} tap;

typedef struct {
  const tap *taps;
  int64_t count;
  const vint *weights; // instead of those, for bands
  pc_dtype result;
  double divisor;
  bool just_rounds; // to nearest even and to bytes, from floats that are sure to fit int32
  map_params narrowing;
} filter;

PC_INLINE void correlate(const stencil_row *row, pc_dtype lanes, pc_dtype pixels, int vectors,
                         char *sums, int64_t start, int64_t stop) {
  const filter *by = row->context;
  const tap *taps = by->taps, *end = taps + by->count;
  char *const *ring = row->ring;
  const int64_t at = row->at * lane_size(lanes);
  for (int64_t i = start; i < stop; i += vectors * VECTOR_BYTES) {
    if (is_real(pixels)) {
      fetch(row->next_source, i, vectors * VECTOR_BYTES);
      fetch(row->next_out, i, vectors * VECTOR_BYTES);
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

// Divides and narrows a row of sums, which it may overwrite. `spare` has room for as many floats.
static void finish(const filter *by, char *out, char *sums, char *spare, pc_dtype lanes,
                   int64_t count) {
  if (by->divisor != 1) {
    const pc_dtype type = lanes == PC_I16 ? PC_F32 : lanes;
    char *quotients = type == by->result ? out : type == lanes ? sums : spare;
    divide(quotients, sums, lanes, count, by->divisor);
    sums = quotients, lanes = type;
  }
  if (lanes == PC_F32 && by->just_rounds)
    for (int64_t i = 0; i < count; i += VECTOR_BYTES) {
      vint whole[4];
      UNROLLED (v, 4)
        whole[v] = i32_round_f32(f32_load(sums + 4 * i + v * VECTOR_BYTES));
      v_store(out + i, u8_from_i32(whole[0], whole[1], whole[2], whole[3]));
    }
  else if (sums != out)
    convert_row(&(map_row){
        {sums}, {-1}, out, out + count * lane_size(by->result), &by->narrowing, lanes, by->result});
}

PC_INLINE void filter_row(const stencil_row *row, pc_dtype lanes, pc_dtype pixels) {
  const filter *by = row->context;
  const int size = lane_size(lanes);
  widen_source(row, lanes, source_type(lanes, pixels), ring_at(row, row->height - 1, 0, size));
  if (!row->out)
    return;
  char *sums = lanes == by->result && by->divisor == 1 ? row->out : row->work;
  const int64_t bytes = row->count * size, bulk = bytes & -(MOST_VECTORS * VECTOR_BYTES);
  correlate(row, lanes, pixels, MOST_VECTORS, sums, 0, bulk);
  correlate(row, lanes, pixels, size, sums, bulk, bytes);
  finish(by, row->out, sums, row->work + 4 * row->count, lanes, row->count);
}

ROW_FILTER(filter2d_small_u8) { filter_row(row, PC_I16, PC_U8); }
ROW_FILTER(filter2d_u8) { filter_row(row, PC_F32, PC_U8); }
ROW_FILTER(filter2d_large_u8) { filter_row(row, PC_F64, PC_U8); }
ROW_FILTER(filter2d_shorts) { filter_row(row, PC_F32, PC_U16); }
ROW_FILTER(filter2d_large_shorts) { filter_row(row, PC_F64, PC_U16); }
ROW_FILTER(filter2d_f32) { filter_row(row, PC_F32, PC_F32); }
ROW_FILTER(filter2d_f64) { filter_row(row, PC_F64, PC_F64); }

#define WEIGHTS ((const filter *)band->context)->weights

BAND_FILTER(filter2d_narrow_u8) {
  const float divisor = ((const filter *)band->context)->divisor;
  if (band->height == 3)
    correlate_to_u8(band, WEIGHTS, 3, divisor);
  else
    correlate_to_u8(band, WEIGHTS, 5, divisor);
}

BAND_FILTER(filter2d_sums_i16) {
  if (band->height == 3)
    correlate_to_i16(band, WEIGHTS, 3);
  else
    correlate_to_i16(band, WEIGHTS, 5);
}

PC_INLINE void float_sums(const stencil_band *band, pc_dtype pixels) {
  if (band->height == 3 && band->width == 3)
    correlate_to_f32(band, WEIGHTS, pixels, 3, 3);
  else if (band->height == 5)
    correlate_to_f32(band, WEIGHTS, pixels, 5, band->width);
  else if (band->height == 7)
    correlate_to_f32(band, WEIGHTS, pixels, 7, band->width);
  else
    correlate_to_f32(band, WEIGHTS, pixels, 9, band->width);
}

BAND_FILTER(filter2d_sums_u8) { float_sums(band, PC_U8); }
BAND_FILTER(filter2d_sums_shorts) { float_sums(band, PC_U16); }
BAND_FILTER(filter2d_sums_f32) { float_sums(band, PC_F32); }

PC_INLINE void filter_band(const stencil_band *band, pc_dtype lanes, pc_dtype pixels,
                           void sum(const stencil_band *)) {
  const filter *by = band->context;
  if (lanes == by->result && by->divisor == 1)
    return sum(band);
  enum { COUNT = 256 };
  _Alignas(PC_ALIGNMENT) char work[STENCIL_BAND + 1][4 * COUNT + PC_ALIGNMENT];
  const char *sources[STENCIL_BAND];
  const int size = lane_size(by->result);
  for (int64_t at = 0; at < band->count; at += COUNT) {
    stencil_band part = into_work(band, sources, at, 1, lane_size(source_type(lanes, pixels)),
                                  (band->height - 1) * lane_size(lanes), work[0], sizeof work[0]);
    part.count = pc_min(COUNT, band->count - at);
    sum(&part);
    for (int64_t r = 0; r < band->rows; r++) {
      char *out = band->out[0] + r * band->out_stride[0] + at * size;
      fetch((uintptr_t)out, band->out_ahead[0], COUNT * size);
      finish(by, out, work[r], work[STENCIL_BAND], lanes, part.count);
    }
  }
}

BAND_FILTER(filter2d_small_bands_u8) { filter_band(band, PC_I16, PC_U8, filter2d_sums_i16); }
BAND_FILTER(filter2d_bands_u8) { filter_band(band, PC_F32, PC_U8, filter2d_sums_u8); }
BAND_FILTER(filter2d_bands_shorts) { filter_band(band, PC_F32, PC_U16, filter2d_sums_shorts); }
BAND_FILTER(filter2d_bands_f32) { filter_band(band, PC_F32, PC_F32, filter2d_sums_f32); }

// What `finish` writes. The driver narrows it to float16.
static pc_dtype result_type(const pc_job *job) {
  return job->out[0]->dtype == PC_F16 ? PC_F32 : job->out[0]->dtype;
}

static stencil by_rows(const pc_job *job, pc_dtype lanes) {
  const pc_dtype pixels = job->in[0]->dtype;
  stencil chosen = BY_ROWS(NULL, lane_size(lanes), 8, .reads = source_type(lanes, pixels),
                           .writes = result_type(job));
  if (pixels == PC_U8)
    chosen.row = lanes == PC_I16   ? filter2d_small_u8
                 : lanes == PC_F32 ? filter2d_u8
                                   : filter2d_large_u8;
  else if (is_real(pixels))
    chosen.row = lanes == PC_F32 ? filter2d_f32 : filter2d_f64;
  else
    chosen.row = lanes == PC_F32 ? filter2d_shorts : filter2d_large_shorts;
  return chosen;
}

static stencil by_bands(const pc_job *job, pc_dtype lanes) {
  const stencil_params *params = job->params;
  const pc_dtype pixels = job->in[0]->dtype;
  const bool narrows =
      job->out[0]->dtype == PC_U8 && (params->divisor == 1 || params->rounding == PC_NEAREST_EVEN);
  return (stencil)BY_BANDS(is_real(pixels)   ? filter2d_bands_f32
                           : pixels != PC_U8 ? filter2d_bands_shorts
                           : lanes == PC_F32 ? filter2d_bands_u8
                           : narrows         ? filter2d_narrow_u8
                                             : filter2d_small_bands_u8,
                           (params->height - 1) * lane_size(lanes),
                           .reads = source_type(lanes, pixels), .writes = result_type(job));
}

static bool takes_bands(const stencil_params *params, pc_dtype lanes) {
  const int64_t height = params->height, width = params->width;
  if (lanes == PC_I16)
    return height == width && (height == 3 || height == 5);
  return lanes == PC_F32 && height % 2 && height >= 3 && height <= TALLEST_BAND_TAPS &&
         (height == 3 ? width == 3 : width <= 2 * TALLEST_BAND_TAPS);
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
  case PC_BOOL:
  case PC_U8:
    return *(const uint8_t *)p;
  default:
    return UNSERVED(0);
  }
}

static bool is_exact(const pc_job *job) {
  return !is_real(job->in[0]->dtype) && !is_real(job->in[1]->dtype);
}

static bool is_moderate(double magnitude) { return magnitude > 0x1p-60 && magnitude < 0x1p60; }

// `largest` bounds the sums of bytes.
static pc_dtype choose_lanes(const pc_job *job, double largest, double divisor) {
  const pc_dtype pixels = job->in[0]->dtype;
  if (pixels == PC_F64)
    return PC_F64;
  if (!is_exact(job))
    return (largest == 0 || is_moderate(largest)) && is_moderate(fabs(divisor)) ? PC_F32 : PC_F64;
  if (pixels != PC_U8)
    largest *= UINT16_MAX / UINT8_MAX;
  if (largest >= 1 << 22 || fabs(divisor) >= 1 << 22 || divisor != (int32_t)divisor)
    return PC_F64;
  return pixels == PC_U8 && largest <= 255 * INT8_MAX ? PC_I16 : PC_F32;
}

static int64_t table_size(const pc_job *job) {
  const int64_t each = takes_bands(job->params, PC_F32) ? sizeof(vint) : sizeof(tap);
  return pc_round_up(pc_size(job->in[1]) * each, PC_ALIGNMENT);
}

static bool may_overflow(const pc_job *job) {
  return job->in[0]->dtype == PC_F32 || job->in[0]->dtype == PC_F64;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const stencil choices[] = {by_rows(job, PC_F32), by_rows(job, PC_F64), by_bands(job, PC_F32)};
  needs->scratch = may_overflow(job) ? wide_scratch(job) : 0;
  for (int k = 0; k < 3; k++)
    needs->scratch = pc_max(needs->scratch, table_size(job) + stencil_scratch(job, &choices[k]));
}

// The taps as a run takes them.
typedef struct {
  const pc_view *given;
  pc_dtype lanes;
  int shift; // they and the divisor are scaled by this power of two
} scaled_taps;

// A tap for the float64 repair of wide.h. One that underflows to 0 in float32 lanes is 0 here too,
// so that both skip the same pixels.
static double scaled_tap(const void *context, int64_t y, int64_t x) {
  const scaled_taps *taps = context;
  const double given = tap_at(taps->given, y, x);
  const double value = taps->shift ? ldexp(given, taps->shift) : given;
  return taps->lanes == PC_F32 && (float)value == 0 ? 0 : value;
}

static bool has_zeros(const scaled_taps *taps) {
  for (int y = 0; y < taps->given->shape[0]; y++)
    for (int x = 0; x < taps->given->shape[1]; x++)
      if (scaled_tap(taps, y, x) == 0)
        return true;
  return false;
}

static int64_t list_taps(const pc_job *job, const scaled_taps *scaled, tap *taps) {
  const pc_view *given = scaled->given;
  const pc_dtype lanes = scaled->lanes;
  tap *each = taps;
  for (int y = 0; y < given->shape[0]; y++)
    for (int x = 0; x < given->shape[1]; x++) {
      const double value = scaled_tap(scaled, y, x);
      if (value == 0)
        continue;
      *each = (tap){{.f64 = value}, y, (int64_t)x * pc_channels(job->in[0]) * lane_size(lanes)};
      if (lanes == PC_I16)
        each->value.i16 = (int16_t)value;
      else if (lanes == PC_F32)
        each->value.f32 = (float)value;
      each++;
    }
  return each - taps;
}

static void list_weights(const scaled_taps *scaled, vint *weights) {
  const pc_view *taps = scaled->given;
  const pc_dtype lanes = scaled->lanes;
  const int64_t width = taps->shape[1];
  for (int x = 0; x < width; x += lanes == PC_I16 ? TAPS_IN_LANE : 1)
    for (int y = 0; y < taps->shape[0]; y++)
      *weights++ = lanes == PC_I16
                       ? splat_taps(tap_at(taps, y, x), x + 1 < width ? tap_at(taps, y, x + 1) : 0)
                       : f32_bits(f32_splat(scaled_tap(scaled, y, x)));
}

static void run(const pc_job *job, const pc_window *window) {
  const stencil_params *params = job->params;
  filter by = {job->scratch,    0,
               job->scratch,    result_type(job),
               params->divisor, .narrowing = {.rounding = params->rounding, .scale = 1}};
  double largest = 0;
  for (int y = 0; y < params->height; y++)
    for (int x = 0; x < params->width; x++)
      largest += 255 * fabs(tap_at(job->in[1], y, x));
  const pc_dtype lanes = choose_lanes(job, largest, params->divisor);
  const bool has_floats = is_real(job->in[0]->dtype);
  scaled_taps taps = {job->in[1], lanes};
  // Under a small divisor, products could underflow where their quotient does not.
  if (has_floats && (fabs(by.divisor) < 1 || lanes == PC_F64)) {
    taps.shift = -ilogb(by.divisor);
    by.divisor = ldexp(by.divisor, taps.shift);
  }
  const wide_filter wide = {.at = scaled_tap, .context = &taps, .divisor = by.divisor};
  if (job->in[0]->dtype == PC_F32 && lanes == PC_F64)
    return wide_apply(job, window, &wide);

  by.just_rounds = by.result == PC_U8 && params->rounding == PC_NEAREST_EVEN && largest < 0x1p30 &&
                   fabs(by.divisor) >= 1;
  // Bands multiply by every tap, and 0 times an infinity is NaN.
  const bool bands = takes_bands(params, lanes) && !(has_floats && has_zeros(&taps));
  if (bands)
    list_weights(&taps, job->scratch);
  else
    by.count = list_taps(job, &taps, job->scratch);
  const stencil chosen = bands ? by_bands(job, lanes) : by_rows(job, lanes);
  if (may_overflow(job))
    forget_overflows();
  stencil_apply(job, window, &chosen, &by, (char *)job->scratch + table_size(job));
  if (may_overflow(job) && has_overflowed())
    wide_repair(job, window, &wide);
}

PC_KERNELS({"filter2d", run, NULL, stencil_fields, sizeof(stencil_params), prepare});
