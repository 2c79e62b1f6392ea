// The driver for separable windows of HEIGHT x WIDTH pixels that are too large for stencil.cl.
//
// A group walks down a band that is ITEMS elements wide, RUN rows at a step. First each item folds
// RUN windows along one of those rows. Then it folds RUN windows down its own column, whose earlier
// rows it has kept in registers. The file that includes this one defines:
//   encoded(pixel)                                   what stands for a pixel
//   fold_run(line, size, taps, of_pixels, folds)     RUN folds, each one place further along a line
//   result_of(fold)                                  the output for a column's fold
// and, for float pixels, whose sums may overflow:
//   careful_fold(line, size, taps, of_pixels)        one fold that came out infinite or NaN

#define TILE_ROWS RUN
// Items read the tile down its columns, so an odd length spreads them over the banks.
#define TILE_CHUNKS ((APRON + ITEMS + AFTER + CHUNK - 1) / CHUNK | 1)
#include "filters/tile.cl"

#define FOLDS_PITCH (ITEMS + 1)
#define LINE(size) (RUN + (size) - 1)

typedef struct {
  TAP each[TAPS ? TAPS : 1];
} tap_list;

// For a tile that is aligned, and clear of the borders. SHARERS items take each row.
INLINE void stage_plainly(local uint4 *tile, global const PIXEL *corner, long stride, uint item) {
  enum { SHARERS = ITEMS / RUN, EACH = (TILE_CHUNKS + SHARERS - 1) / SHARERS };
  const uint row = item / SHARERS, first = item % SHARERS;
  global const uint4 *from = (global const uint4 *)((global const char *)corner + row * stride);
  uint4 held[EACH];
  UNROLL_WHOLE
  for (int k = 0; k < EACH; k++)
    held[k] = from[k < EACH - 1 ? first + k * SHARERS : min(first + k * SHARERS, TILE_CHUNKS - 1u)];
  UNROLL_WHOLE
  for (int k = 0; k < EACH; k++) {
    const uint words[4] = {held[k].x, held[k].y, held[k].z, held[k].w};
    if (k < EACH - 1 || first + k * SHARERS < TILE_CHUNKS)
      tile[row * TILE_CHUNKS + first + k * SHARERS] = encoded_chunk(words);
  }
}

// The pixels of one channel, from the first window of a run at `column` to the last.
INLINE void read_line(VALUE *line, local const uint4 *tile_row, int column) {
#if CHANNELS == 1
  enum { READS = (APRON + RUN + AFTER + CHUNK - 1) / CHUNK };
  uint words[4 * READS];
  UNROLL_WHOLE
  for (int k = 0; k < READS; k++) {
    const uint4 v = tile_row[column / CHUNK + k];
    words[4 * k] = v.x, words[4 * k + 1] = v.y, words[4 * k + 2] = v.z, words[4 * k + 3] = v.w;
  }
  UNROLL_WHOLE
  for (int k = 0; k < LINE(WIDTH); k++)
    line[k] = element_in(words, APRON - BEFORE + k);
#else
  UNROLL_WHOLE
  for (int k = 0; k < LINE(WIDTH); k++)
    line[k] = ((local const PIXEL *)tile_row)[APRON - BEFORE + column + k * CHANNELS];
#endif
}

#if PIXEL_FLOAT
// Registers cannot be indexed, so the rare repair works on copies in memory.
INLINE void repair(float *folds, const float *line, const int size, const float *taps,
                   bool of_pixels) {
  float spoilt = 0; // NaN once a fold is not finite
  UNROLL_WHOLE
  for (int k = 0; k < RUN; k++)
    spoilt = fma(folds[k], 0.0f, spoilt);
  if (spoilt == 0)
    return;
  float own_line[LINE(HEIGHT > WIDTH ? HEIGHT : WIDTH)], own_folds[RUN], own_taps[TAPS + 1];
  UNROLL_WHOLE
  for (int k = 0; k < LINE(size); k++)
    own_line[k] = line[k];
  UNROLL_WHOLE
  for (int k = 0; k < TAPS; k++)
    own_taps[k] = taps[k];
  UNROLL_WHOLE
  for (int k = 0; k < RUN; k++)
    own_folds[k] = folds[k];
  ROLLED_FOR (int k = 0; k < RUN; k++)
    if (!isfinite(own_folds[k]))
      own_folds[k] = careful_fold(own_line + k, size, own_taps, of_pixels);
  UNROLL_WHOLE
  for (int k = 0; k < RUN; k++)
    folds[k] = own_folds[k];
}
#else
#define repair(folds, line, size, taps, of_pixels)
#endif

// Each band is `band_rows` tall, a multiple of RUN.
kernel GROUP(ITEMS, 1, 1) void fold_bands(IMAGE(src), TENSOR2(out), tap_list given, WINDOW,
                                          int margin, uint bands_across, int band_rows) {
  local uint4 tile[TILE_ROWS * TILE_CHUNKS];
  local long source_rows[TILE_ROWS];
  local VALUE row_folds[RUN * FOLDS_PITCH];
  const uint band = get_group_id(0), item = get_local_id(0);
  const long y = top + (long)(band / bands_across) * band_rows;
  const long x = (left & -CHUNK) + (long)(band % bands_across) * ITEMS;
  const int rows = min(bottom - y, (long)band_rows), columns = min(right - x, (long)ITEMS);
  const bool writes = x + item >= left && item < columns;
  const uint run_row = item % RUN, run = item / RUN;
  const uint run_column = run / CHANNELS * (RUN * CHANNELS) + run % CHANNELS;
  const image src = IMAGE_OF(src);

  VALUE taps[TAPS + 1], column[LINE(HEIGHT)], folds[RUN];
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
    taps[k] = given.each[k];
  UNROLL_WHOLE
  for (int k = RUN; k < LINE(HEIGHT); k++)
    column[k] = 0;

  // The steps above the band only fill `column`.
  const int first_step = -((HEIGHT + RUN - 2) / RUN * RUN);
  const bool is_plain = x >= APRON && x - APRON + TILE_CHUNKS * CHUNK <= src.width * CHANNELS &&
                        ((size_t)src.start | src.stride) % 16 == 0;
  find_rows(source_rows, src, y + first_step + (HEIGHT - 1) / 2, item);
  barrier(CLK_LOCAL_MEM_FENCE);
  ROLLED_FOR (int done = first_step; done < rows; done += RUN) {
    const long tile_y = y + done + (HEIGHT - 1) / 2;
    if (is_plain && tile_y >= 0 && tile_y + RUN <= src.height)
      stage_plainly(tile, row_of(src, tile_y) + x - APRON, src.stride, item);
    else
      stage(tile, source_rows, src, x - APRON, APRON + ITEMS + AFTER, margin, item);
    barrier(CLK_LOCAL_MEM_FENCE);

    find_rows(source_rows, src, tile_y + RUN, item);
    VALUE line[LINE(WIDTH)];
    read_line(line, tile + run_row * TILE_CHUNKS, run_column);
    fold_run(line, WIDTH, taps, true, folds);
    repair(folds, line, WIDTH, taps, true);
    UNROLL_WHOLE
    for (int k = 0; k < RUN; k++)
      row_folds[run_row * FOLDS_PITCH + run_column + k * CHANNELS] = folds[k];
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL_WHOLE
    for (int k = 0; k < HEIGHT - 1; k++)
      column[k] = column[k + RUN];
    UNROLL_WHOLE
    for (int k = 0; k < RUN; k++)
      column[HEIGHT - 1 + k] = row_folds[k * FOLDS_PITCH + item];
    if (done >= 0 && writes) {
      fold_run(column, HEIGHT, taps, false, folds);
      repair(folds, column, HEIGHT, taps, false);
      global char *result = (global char *)(ROW(OUT, out, y + done) + x + item);
      UNROLL_WHOLE
      for (int k = 0; k < RUN; k++, result += out_stride_y) {
        const OUT value = result_of(folds[k]);
        if (k < rows - done)
          *(global OUT *)result = value;
      }
    }
  }
}
