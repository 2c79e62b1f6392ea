// The mean and deviation of bytes in 1 to 4 channels.
//
// Build: VBMI and VNNI
#include "image/statistics/exact_sums.h"
#include "image/statistics/runs.h"

enum { RUNS_IN_LANES = 256 }; // so many keep a 32-bit lane from overflowing

typedef struct {
  uint64_t values[MAX_CHANNELS], squares[MAX_CHANNELS];
} sums;

typedef struct {
  const pc_view *image;
  int64_t parts;
  sums *of_part;
} survey;

// Lane i sums the bytes whose position is i modulo 4, or any of the bytes where their channels need
// not be kept apart.
typedef struct {
  vint values, squares;
  vint recent; // values of this run
} lanes;

#ifdef PC_AVX512
// One factor is signed, so `squares` has x (x - 128) until the run ends.
PC_INLINE void add_bytes(lanes *sum, vint bytes, bool by_position) {
  static const uint8_t FOURS[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  if (by_position)
    bytes = u8_lookup(bytes, v_load_block(FOURS));
  sum->recent = X86(dpbusd_epi32)(sum->recent, bytes, u8_splat(1));
  sum->squares = X86(dpbusd_epi32)(sum->squares, bytes, v_xor(bytes, u8_splat(128)));
}

PC_INLINE void end_run(lanes *sum) {
  *sum = (lanes){i32_add(sum->values, sum->recent), i32_add(sum->squares, i32_shl(sum->recent, 7)),
                 v_zero()};
}
#elif defined(PC_NEON)
PC_INLINE void add_bytes(lanes *sum, vint bytes, bool by_position) {
  if (by_position)
    bytes = u8_lookup(bytes, (vint){0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15});
  sum->recent = (vint)vpadalq_u8(U16(sum->recent), bytes);
  sum->squares = (vint)vpadalq_u16(vpadalq_u16(U32(sum->squares), U16(u8_mul_wide0(bytes, bytes))),
                                   U16(u8_mul_wide1(bytes, bytes)));
}

PC_INLINE void end_run(lanes *sum) {
  const vint values = i32_add(u16_widen0(sum->recent), u16_widen1(sum->recent));
  *sum = (lanes){i32_add(sum->values, values), sum->squares, v_zero()};
}
#else
PC_INLINE void add_bytes(lanes *sum, vint bytes, bool by_position) {
  enum { Z = 128 };
  static const uint8_t PAIRS[2][16] = {{0, Z, 4, Z, 1, Z, 5, Z, 2, Z, 6, Z, 3, Z, 7, Z},
                                       {8, Z, 12, Z, 9, Z, 13, Z, 10, Z, 14, Z, 11, Z, 15, Z}};
  const vint a = by_position ? u8_lookup(bytes, v_load_block(PAIRS[0])) : u8_widen0(bytes);
  const vint b = by_position ? u8_lookup(bytes, v_load_block(PAIRS[1])) : u8_widen1(bytes);
  sum->recent = i16_add(sum->recent, i16_add(a, b));
  sum->squares = i32_add(sum->squares, i32_add(i16_dot(a, a), i16_dot(b, b)));
}

PC_INLINE void end_run(lanes *sum) {
  *sum = (lanes){i32_add(sum->values, i16_sum_pairs(sum->recent)), sum->squares, v_zero()};
}
#endif

// The bytes of one channel, in any order, from three vectors of RGB. No vector's length divides by
// three, so each position holds that channel in exactly one of them.
PC_INLINE vint one_of_three(const vint *pixels, int channel) {
#define SIX 255, 0, 0, 255, 0, 0
  static const uint8_t EVERY_THIRD[] = {SIX, SIX, SIX, SIX, SIX, SIX, SIX, SIX, SIX, SIX, SIX};
#undef SIX
  vint found = pixels[0];
  for (int k = 1; k < 3; k++)
    found = v_select(v_load(EVERY_THIRD + (k * VECTOR_BYTES - channel) % 3), pixels[k], found);
  return found;
}

// With three channels, `sum[k]` takes channel k. Otherwise it takes vector k, and two channels are
// handled as four.
PC_INLINE void add_step(lanes *sum, const vint *pixels, int channels) {
  for (int k = 0; k < 3; k++) {
    add_bytes(&sum[k], channels == 3 ? one_of_three(pixels, k) : pixels[k], channels == 4);
    sum[k].recent = v_settled(sum[k].recent), sum[k].squares = v_settled(sum[k].squares);
  }
}

PC_INLINE void add_run(lanes *sum, run pixels, int channels) {
  const int64_t last = pc_max(pixels.bytes - RUN_STEP, 0);
  vint step[3];
  int64_t at = 0;
  for (; at + RUN_STEP <= pixels.bytes; at += RUN_STEP) {
    for (int k = 0; k < 3; k++)
      step[k] = v_load_once(pixels.data + at + k * VECTOR_BYTES);
    add_step(sum, step, channels);
  }
  if (at < pixels.bytes) {
    for (int k = 0; k < 3; k++) {
      const int64_t start = last + k * VECTOR_BYTES;
      const vint fresh = v_clear(bytes_before(pixels.bytes - start), bytes_before(at - start));
      step[k] = v_and(v_load(pixels.data + start), fresh);
    }
    add_step(sum, step, channels);
  }
  for (int k = 0; k < 3; k++)
    end_run(&sum[k]);
}

static void add_lanes(uint64_t *total, vint sum, int first, int channels) {
  uint32_t lane[I32_LANES];
  v_store(lane, sum);
  uint64_t folded[4] = {0};
#pragma GCC unroll 16
  for (int i = 0; i < I32_LANES; i++)
    folded[i % 4] += lane[i];
  if (channels % 2)
    total[first] += folded[0] + folded[1] + folded[2] + folded[3];
  else
    for (int i = 0; i < 4; i++)
      total[i & (channels - 1)] += folded[i];
}

PC_INLINE void add_runs(run_reader from, int channels, sums *total) {
  while (has_runs(&from)) {
    lanes sum[3];
    for (int k = 0; k < 3; k++)
      sum[k] = (lanes){v_zero(), v_zero(), v_zero()};
    for (int runs = 0; runs < RUNS_IN_LANES && has_runs(&from); runs++)
      add_run(sum, next_run(&from, RUN_BYTES), channels);
    for (int k = 1; k < 3 && channels != 3; k++)
      sum[0] =
          (lanes){i32_add(sum[0].values, sum[k].values), i32_add(sum[0].squares, sum[k].squares)};
    for (int k = 0; k < (channels == 3 ? 3 : 1); k++) {
      add_lanes(total->values, sum[k].values, k, pc_channels(from.image));
      add_lanes(total->squares, sum[k].squares, k, pc_channels(from.image));
    }
  }
}

PC_FUNCTION(mean_stddev_part_u8, void *context, int64_t part, void *buffer) {
  const survey *all = context;
  const run_reader from = read_part(all->image, part, all->parts, buffer);
  sums *total = &all->of_part[part];
  *total = (sums){0};
  if (pc_channels(all->image) == 1)
    add_runs(from, 1, total);
  else if (pc_channels(all->image) == 3)
    add_runs(from, 3, total);
  else
    add_runs(from, 4, total);
}

PC_FUNCTION(mean_stddev_u8, const pc_job *job, const pc_window *window) {
  (void)window;
  survey all = {job->in[0], parts_for_threads(job), job->scratch};
  pc_fork(job, all.parts, mean_stddev_part_u8, &all);
  for (int c = 0; c < pc_channels(all.image); c++) {
    exact_sums total = {0};
    for (int64_t part = 0; part < all.parts; part++) {
      total.values += all.of_part[part].values[c];
      total.squares += all.of_part[part].squares[c];
    }
    write_mean_stddev(job, c, total);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = pc_min(count_chunks(job->in[0]), MAX_PARTS) * sizeof(sums);
  needs->task_scratch = CHUNK_BYTES;
}

PC_KERNELS({"mean_stddev_u8", mean_stddev_u8, .prepare = prepare});
