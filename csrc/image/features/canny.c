// Each thread finds the edges of its bands. One thread then follows those that cross the seams,
// and all turn the bits into bytes.
#include "image/features/canny.h"

enum { BANDS_PER_THREAD = 4, LEAST_BAND_STRIPS = 4 };

typedef struct {
  const pc_job *job;
  canny_planes planes;
  int64_t strips, bands;
} detection;

static strip_range band_strips(const detection *all, int64_t band) {
  return (strip_range){pc_share(all->strips, band, all->bands),
                       pc_share(all->strips, band + 1, all->bands)};
}

PC_FUNCTION(canny_band, void *context, int64_t band, void *scratch) {
  const detection *all = context;
  const strip_range strips = band_strips(all, band);
  canny_ridges(all->job->in[0], all->job->params, &all->planes, strips, scratch);
  canny_follow(&all->planes, strips, strips);
}

PC_INLINE vint bytes_of(const uint16_t *lanes, vint bit) {
  const vint a = i16_eq(v_and(v_load(lanes), bit), bit);
  const vint b = i16_eq(v_and(v_load(lanes + I16_LANES), bit), bit);
  return v_order(u8_pack_masks(a, b));
}

PC_FUNCTION(canny_paint, void *context, int64_t band, void *scratch) {
  (void)scratch;
  const detection *all = context;
  const pc_view *out = all->job->out[0];
  const strip_range strips = band_strips(all, band);
  const int64_t width = out->shape[1], last = width - U8_LANES;
  const int64_t stop = pc_min(strips.stop * STRIP_ROWS, out->shape[0]);
  for (int64_t y = strips.first * STRIP_ROWS; y < stop; y++) {
    const uint16_t *lanes = all->planes.edges + y / STRIP_ROWS * padded_columns(width);
    const vint bit = i16_splat((int16_t)(1 << y % STRIP_ROWS));
    uint8_t *row = pc_row(out, y);
    if (last < 0) {
      const vint bytes = bytes_of(lanes, bit);
      copy_short(row, &bytes, width);
      continue;
    }
    for (int64_t x = 0; x < last; x += U8_LANES)
      v_store(row + x, bytes_of(lanes + x, bit));
    v_store(row + last, bytes_of(lanes + last, bit));
  }
}

PC_FUNCTION(canny, const pc_job *job, const pc_window *window) {
  (void)window;
  if (!pc_size(job->in[0]))
    return;
  const int64_t strips = pc_divide_up(job->in[0]->shape[0], STRIP_ROWS);
  const int64_t columns = padded_columns(job->in[0]->shape[1]), pitch = columns / TILE_COLUMNS;
  uint16_t *none = (uint16_t *)memset(job->scratch, 0, columns * sizeof *none) + TILE_COLUMNS;
  uint16_t *edges = none + columns, *weak = edges + strips * columns;
  int64_t *stack = (int64_t *)(weak + strips * columns);
  const int64_t most = job->threads > 1 ? job->threads * BANDS_PER_THREAD : 1;
  detection all = {job,
                   {edges, weak, pitch, none, (uint8_t *)(stack + strips * pitch), stack},
                   strips,
                   pc_clamp(strips / LEAST_BAND_STRIPS, 1, most)};
  pc_fork(job, all.bands, canny_band, &all);
  for (int64_t band = 1; band < all.bands; band++) {
    const int64_t seam = band_strips(&all, band).first;
    canny_follow(&all.planes, (strip_range){seam - 1, seam + 1}, (strip_range){0, strips});
  }
  pc_fork(job, all.bands, canny_paint, &all);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t strips = pc_divide_up(job->in[0]->shape[0], STRIP_ROWS);
  const int64_t width = job->in[0]->shape[1], columns = padded_columns(width);
  const int64_t lanes = (2 * strips + 1) * columns + TILE_COLUMNS;
  const int64_t tiles = strips * columns / TILE_COLUMNS;
  needs->scratch = lanes * sizeof(uint16_t) + tiles * (sizeof(int64_t) + sizeof(uint8_t));
  needs->task_scratch = canny_ridges_scratch(width);
}

static const pc_field fields[] = {PC_FIELD(canny_params, size),
                                  PC_FIELD(canny_params, squared),
                                  PC_VARYING_FIELD(canny_params, low),
                                  PC_VARYING_FIELD(canny_params, high),
                                  {0}};

PC_KERNELS({"canny", canny, .fields = fields, .params_size = sizeof(canny_params),
            .prepare = prepare});
