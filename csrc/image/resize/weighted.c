// Bilinear and area resizing with a few taps. Source rows are resized across, two at a time, into a
// ring, and each output row is a weighted sum of the ring's rows. For uint8, the ring holds 16-bit
// values with RING_BITS below the point, and otherwise floats. Those of 16-bit pixels are never
// fused, so the results are the same bytes everywhere.
//
// Build: VBMI and VNNI
#include <math.h>

#include "image/resize/columns.h"
#include "platform/overflow.h"

enum { RING_BITS = 7, SUM_BITS = RING_BITS + WEIGHT_BITS - 15 };

PC_INLINE int ring_itemsize(const column_plan *plan) { return plan->itemsize == 1 ? 2 : 4; }

// Leaves room for whole vectors to be stored and loaded at the end.
PC_INLINE int64_t ring_stride(const column_plan *plan) {
  const int64_t bytes = plan->vectors * PIECES * plan->piece * ring_itemsize(plan);
  return pc_round_up(bytes + 2 * VECTOR_BYTES, PC_ALIGNMENT);
}

PC_INLINE int ring_rows(const pc_job *job) {
  return ((const resize_params *)job->params)->taps[0] + 1;
}

PC_INLINE vint add_term(vint sum, vint values, vint weights, bool first, pc_dtype type) {
  if (type == PC_U8)
    return first ? i16_dot(values, weights) : i32_add(sum, i16_dot(values, weights));
  const vf32 x = f32_from_bits(values), w = f32_from_bits(weights), before = f32_from_bits(sum);
  return f32_bits(first            ? f32_mul(x, w)
                  : type == PC_F32 ? f32_fma(x, w, before)
                                   : f32_add(before, f32_mul(x, w)));
}

PC_INLINE int itemsize_of(pc_dtype type) { return type == PC_U8 ? 1 : type == PC_F32 ? 4 : 2; }

// 16-bit pixels come in lanes of 32 bits.
PC_INLINE vint as_terms(vint pixels, pc_dtype type) {
  return itemsize_of(type) == 2 ? f32_bits(f32_from_i32(pixels)) : pixels;
}

PC_INLINE void add_terms(vint sums[2], const char *const rows[2], column_table table, int64_t entry,
                         bool first, pc_dtype type) {
  const vint lookup = v_load(table.lookups[entry]), weights = v_load(table.weights[entry]);
  for (int k = 0; k < 2; k++) {
    const vint values = as_terms(pick_pieces(rows[k], table.offsets[entry], lookup), type);
    sums[k] = add_term(sums[k], values, weights, first, type);
  }
}

PC_INLINE void across_vectors(char *const targets[2], const char *const sources[2],
                              column_table table, int64_t vectors, int64_t ahead, int terms,
                              int piece, pc_dtype type) {
  const char *const rows[2] = {sources[0], sources[1]};
  char *const out[2] = {targets[0], targets[1]};
  const bool real = type != PC_U8;
  const int64_t distance = piece * (real ? 4 : 2);
  for (int64_t entry = 0, at = 0; entry < vectors * terms;
       entry += terms, at += PIECES * distance) {
    if (real || PIECES == 1)
      for (int k = 0; k < 2; k++)
        prefetch(rows[k], ahead + table.offsets[entry][0]);
    vint sums[2] = {v_zero(), v_zero()};
    add_terms(sums, rows, table, entry, true, type);
    for (int term = 1; term < terms; term++)
      add_terms(sums, rows, table, entry + term, false, type);
    if (real) {
      for (int k = 0; k < 2; k++)
        store_pieces(out[k] + at, distance, sums[k]);
      continue;
    }
    for (int k = 0; k < 2; k++)
      sums[k] = i32_shr(sums[k], WEIGHT_BITS - RING_BITS);
    if (PIECES == 1 || piece == PIECE / 4)
      store_halves(out[0] + at, out[1] + at, i16_from_i32(sums[0], sums[1]));
    else
      for (int k = 0; k < 2; k++)
        scatter_blocks(out[k] + at, distance, i16_pack_i32(sums[k], sums[k]), 8);
  }
}

PC_INLINE void across_typed(char *const out[2], const char *const rows[2], column_table table,
                            int64_t vectors, int64_t ahead, const column_plan *plan,
                            pc_dtype type) {
  const int usual = type == PC_U8 ? 1 : 2; // the terms of two taps
  if (plan->terms == usual && plan->piece == PIECE / 4)
    across_vectors(out, rows, table, vectors, ahead, usual, PIECE / 4, type);
  else if (plan->terms == usual)
    across_vectors(out, rows, table, vectors, ahead, usual, plan->piece, type);
  else
    across_vectors(out, rows, table, vectors, ahead, plan->terms, plan->piece, type);
}

PC_FUNCTION(resize_across, char *const out[2], const char *const rows[2], column_table table,
            int64_t vectors, int64_t ahead, const column_plan *plan) {
  if (plan->itemsize == 1)
    across_typed(out, rows, table, vectors, ahead, plan, PC_U8);
  else if (plan->itemsize == 2) // the table makes up for the sign
    across_typed(out, rows, table, vectors, ahead, plan, PC_I16);
  else
    across_typed(out, rows, table, vectors, ahead, plan, PC_F32);
}

// A vector of channels, of which only `left` values remain in the row.
PC_INLINE vint load_channels(const char *from, int64_t left, pc_dtype type) {
  char spare[VECTOR_BYTES];
  if (__builtin_expect(left < I32_LANES, false)) {
    v_store(spare, v_zero());
    copy_short(spare, from, left * itemsize_of(type));
    from = spare;
  }
  if (itemsize_of(type) == 2)
    return as_terms(type == PC_U16 ? i32_load_u16(from) : i32_load_i16(from), type);
  return type == PC_U8 ? i32_load_u8(from) : v_load(from);
}

// Stores that reach past a pixel are overwritten by the next one.
PC_INLINE void across_channels(char *const targets[2], const char *const sources[2],
                               const pixel_taps *pixel, int64_t count, const column_plan *plan,
                               pc_dtype type) {
  const char *const rows[2] = {sources[0], sources[1]};
  char *const out[2] = {targets[0], targets[1]};
  const int64_t channels = plan->channels, length = plan->source_width * channels;
  const bool real = type != PC_U8;
  for (int64_t x = 0; x < count; x++, pixel++)
    for (int64_t channel = 0; channel < channels; channel += I32_LANES) {
      for (int k = 0; k < 2; k++)
        prefetch(rows[k], (pixel->first * channels + channel) * itemsize_of(type) + BYTES_AHEAD);
      const vint none = real ? f32_bits(f32_splat(-0.f)) : v_zero();
      vint sums[2] = {none, none};
      int64_t at = pixel->first * channels + channel;
      for (int tap = 0; tap < pixel->count; tap++, at += channels)
        for (int k = 0; k < 2; k++)
          sums[k] =
              add_term(sums[k], load_channels(rows[k] + at * itemsize_of(type), length - at, type),
                       i32_splat(pixel->weights[tap]), false, type);
      const int64_t to = (x * channels + channel) * (real ? 4 : 2);
      if (real)
        v_store(out[0] + to, sums[0]), v_store(out[1] + to, sums[1]);
      else
        store_halves(out[0] + to, out[1] + to,
                     i16_from_i32(i32_shr(sums[0], WEIGHT_BITS - RING_BITS),
                                  i32_shr(sums[1], WEIGHT_BITS - RING_BITS)));
    }
}

PC_FUNCTION(resize_across_channels, char *const out[2], const char *const rows[2],
            const pixel_taps *pixels, int64_t count, const column_plan *plan) {
  if (plan->dtype == PC_U8)
    across_channels(out, rows, pixels, count, plan, PC_U8);
  else if (plan->dtype == PC_F32)
    across_channels(out, rows, pixels, count, plan, PC_F32);
  else if (plan->dtype == PC_U16)
    across_channels(out, rows, pixels, count, plan, PC_U16);
  else
    across_channels(out, rows, pixels, count, plan, PC_I16);
}

typedef struct {
  const char *row;
  vint weight;
} row_tap;

PC_INLINE vint sum_fixed(const row_tap *rows, int count, int64_t at) {
  vint sum = i16_mul_q15(v_load(rows[0].row + at), rows[0].weight);
  for (int k = 1; k < count; k++)
    sum = i16_add(sum, i16_mul_q15(v_load(rows[k].row + at), rows[k].weight));
  return i16_shr(i16_add(sum, i16_splat(1 << (SUM_BITS - 1))), SUM_BITS);
}

PC_INLINE vint sum_reals(const row_tap *rows, int count, int64_t at, pc_dtype type) {
  vint sum = add_term(v_zero(), v_load(rows[0].row + at), rows[0].weight, true, type);
  for (int k = 1; k < count; k++)
    sum = add_term(sum, v_load(rows[k].row + at), rows[k].weight, false, type);
  return type == PC_F32 ? sum : i32_round_f32(f32_from_bits(sum));
}

// The vector at byte `at` of the output.
PC_INLINE vint down_vector(const row_tap *rows, int count, int64_t at, pc_dtype type) {
  if (type == PC_F32)
    return sum_reals(rows, count, at, type);
  if (type == PC_U8)
    return u8_from_i16(sum_fixed(rows, count, 2 * at),
                       sum_fixed(rows, count, 2 * at + VECTOR_BYTES));
  const vint low = sum_reals(rows, count, 2 * at, type),
             high = sum_reals(rows, count, 2 * at + VECTOR_BYTES, type);
  return type == PC_U16 ? u16_from_i32(low, high) : i16_from_i32(low, high);
}

PC_INLINE void down_vectors(char *restrict out, int64_t bytes, const row_tap *restrict rows,
                            int count, pc_dtype type) {
  int64_t at = 0;
  for (; at <= bytes - VECTOR_BYTES; at += VECTOR_BYTES) {
    prefetch(out, at + bytes); // the next row, if they are dense
    v_store(out + at, down_vector(rows, count, at, type));
  }
  if (at < bytes) {
    const vint tail = down_vector(rows, count, at, type);
    copy_short(out + at, &tail, bytes - at);
  }
}

PC_INLINE void down_typed(char *restrict out, int64_t bytes, const row_tap *restrict rows,
                          int count, pc_dtype type) {
  if (count == 2)
    down_vectors(out, bytes, rows, 2, type);
  else
    down_vectors(out, bytes, rows, count, type);
}

PC_FUNCTION(resize_down, char *restrict out, int64_t bytes, const row_tap *restrict rows, int count,
            pc_dtype type) {
  if (type == PC_U8)
    down_typed(out, bytes, rows, count, PC_U8);
  else if (type == PC_F32)
    down_typed(out, bytes, rows, count, PC_F32);
  else if (type == PC_U16)
    down_typed(out, bytes, rows, count, PC_U16);
  else
    down_typed(out, bytes, rows, count, PC_I16);
}

static double wide_mean(const pc_view *source, taps down, taps across, int channel) {
  const int channels = pc_channels(source);
  double sum = 0;
  for (int64_t j = 0; j < down.count; j++) {
    const float *row = (const float *)pc_row(source, down.first + j) + across.first * channels;
    for (int64_t i = 0; i < across.count; i++)
      sum += (double)row[i * channels + channel] * exact_weight(down, j) * exact_weight(across, i);
  }
  return sum / down.total / across.total;
}

// Rounded weights may add up to a little over 1, which overflows on the largest floats.
static void repair(const pc_job *job, const pc_window *window, const column_plan *plan) {
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const taps down = taps_at(axis_of(job, 0), y);
    float *out = (float *)pc_row(job->out[0], y) + window->start[1] * plan->channels;
    for (int64_t x = window->start[1]; x < window->stop[1]; x++)
      for (int channel = 0; channel < plan->channels; channel++, out++)
        if (!isfinite(*out)) {
          const float mean = wide_mean(job->in[0], down, taps_at(plan->axis, x), channel);
          *out = isnan(mean) ? *out : mean;
        }
  }
}

static void resize_weighted(const pc_job *job, const pc_window *window) {
  const pc_view *source = job->in[0];
  const column_plan plan = plan_columns(job);
  const resized_axis vertical = axis_of(job, 0);
  const bool real = source->dtype != PC_U8, may_overflow = source->dtype == PC_F32;
  const int64_t start = window->start[1] * plan.channels, stop = window->stop[1] * plan.channels;
  const int64_t step = PIECES * plan.piece, first = start / step;
  const int64_t vectors = pc_divide_up(stop, step) - first, stride = ring_stride(&plan);
  const bool is_wide = has_wide_pixels(&plan);
  const int64_t skipped = is_wide ? 0 : start % step * ring_itemsize(&plan);
  const column_table table = is_wide ? (column_table){0} : open_table(&plan, job->packed, first);
  const taps bottom = taps_at(vertical, window->stop[0] - 1);
  const int64_t last_row = bottom.first + bottom.count - 1;
  char *ring = job->scratch, spare[2][PIECE] = {0};
  const int slots = ring_rows(job);
  const int64_t ahead =
      pc_max(2, vertical.from / vertical.to) * source->stride[0]; // to the next pair
  if (may_overflow)
    forget_overflows();
  int slot = 0; // of the row `next`
  for (int64_t y = window->start[0], next = 0; y < window->stop[0]; y++) {
    const taps down = taps_at(vertical, y);
    for (next = pc_max(next, down.first); next < down.first + down.count; next += 2) {
      char *out[2];
      for (int k = 0; k < 2; k++, slot = slot + 1 < slots ? slot + 1 : 0)
        out[k] = ring + slot * stride;
      const char *const pair[2] = {loadable_row(source, next, spare[0]),
                                   loadable_row(source, pc_min(next + 1, last_row), spare[1])};
      if (is_wide)
        resize_across_channels(out, pair, (const pixel_taps *)job->packed + window->start[1],
                               window->stop[1] - window->start[1], &plan);
      else
        resize_across(out, pair, table, vectors, ahead, &plan);
    }
    row_tap rows[MAX_TAPS];
    for (int k = 0, before = 0; k < down.count; k++) {
      const int held = slot - (next - down.first - k);
      const int after = real || k + 1 == down.count ? WEIGHT_ONE : fixed_weight_before(down, k + 1);
      rows[k] =
          (row_tap){ring + (held < 0 ? held + slots : held) * stride + skipped,
                    real ? f32_bits(f32_splat(real_weight(down, k))) : i16_splat(after - before)};
      before = after;
    }
    resize_down((char *)pc_row(job->out[0], y) + start * plan.itemsize,
                (stop - start) * plan.itemsize, rows, down.count, source->dtype);
  }
  if (may_overflow && has_overflowed())
    repair(job, window, &plan);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const column_plan plan = plan_columns(job);
  needs->packed = table_size(&plan);
  needs->scratch = ring_rows(job) * ring_stride(&plan);
}

PC_KERNELS({"resize_weighted", resize_weighted, NULL, resize_fields, sizeof(resize_params), prepare,
            pack_columns});
