// A linear detector's score at each place of a descriptor. A row of blocks is transposed once, so
// that lanes are places, and is then added to the scores of all the windows that hold it.
//
// Build: 32-byte vectors
#include "simd/real_lanes.h"

enum {
  ROWS_AT_ONCE = 4,
  VECTORS_AT_ONCE = 3,
  STEP = VECTORS_AT_ONCE * F32_LANES,
  TILE_PLACES = 120, // a multiple of STEP
};

// Floats between the planes of a transposed row.
static int64_t plane_size(const pc_job *job) {
  const int64_t places = pc_min(TILE_PLACES, pc_round_up(job->out[0]->shape[1], STEP));
  return pc_round_up(places + job->in[1]->shape[1] - 1, F32_LANES) |
         F32_LANES; // odd, for the cache
}

// planes[value][block], for `blocks` blocks from `row` on.
PC_FUNCTION(hog_transpose, float *planes, int64_t size, const char *row, int64_t stride,
            int64_t blocks, int64_t values) {
  for (int64_t b = 0; b < blocks; b += F32_LANES)
    for (int64_t v = 0; v < values; v += F32_LANES) {
      vf32 square[F32_LANES];
      for (int k = 0; k < F32_LANES; k++)
        square[k] =
            load_up_to((const float *)(row + pc_min(b + k, blocks - 1) * stride) + v, values - v);
      transpose(square);
      for (int k = 0; k < F32_LANES; k++)
        f32_store(planes + (v + k) * size + b, square[k]);
    }
}

// One row of blocks, and the places in it that a tile has.
typedef struct {
  const float *planes;
  int64_t size, y, left, places;
} block_row;

// Adds the row's products with `rows` rows of the weights, from `first` on, to the scores.
PC_INLINE void add_products(const pc_job *job, const block_row *row, int64_t first, int rows) {
  const pc_view *weights = job->in[1];
  const int64_t width = weights->shape[1], values = weights->shape[2], size = row->size;
  const vf32 bias = f32_splat(*(const float *)job->in[2]->data);
  for (int64_t x = 0; x < row->places; x += STEP) {
    vf32 sums[ROWS_AT_ONCE][VECTORS_AT_ONCE];
    for (int r = 0; r < rows; r++)
      for (int k = 0; k < VECTORS_AT_ONCE; k++)
        sums[r][k] = VZERO;
    for (int64_t j = 0; j < width; j++) {
      const float *plane = row->planes + x + j, *w[ROWS_AT_ONCE];
      for (int r = 0; r < rows; r++)
        w[r] = (const float *)((char *)pc_row(weights, first + r) + j * weights->stride[1]);
      for (int64_t v = 0; v < values; v++, plane += size) {
        vf32 blocks[VECTORS_AT_ONCE];
        for (int k = 0; k < VECTORS_AT_ONCE; k++)
          blocks[k] = f32_load(plane + k * F32_LANES);
#pragma GCC unroll 4
        for (int r = 0; r < rows; r++)
          for (int k = 0; k < VECTORS_AT_ONCE; k++)
            sums[r][k] = f32_fma(blocks[k], f32_splat(w[r][v]), sums[r][k]);
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 3
      for (int k = 0; k < VECTORS_AT_ONCE; k++) {
        const int64_t at = x + k * F32_LANES, count = row->places - at;
        if (count > 0) {
          float *scores = (float *)pc_row(job->out[0], row->y - first - r) + row->left + at;
          const vf32 before = first + r ? load_up_to(scores, count) : bias;
          store_up_to(scores, f32_add(before, sums[r][k]), count);
        }
      }
  }
}

PC_FUNCTION(hog_score_row, const pc_job *job, const block_row *row, int64_t first, int64_t stop) {
  for (; first + ROWS_AT_ONCE <= stop; first += ROWS_AT_ONCE)
    add_products(job, row, first, ROWS_AT_ONCE);
  if (stop - first == 3)
    add_products(job, row, first, 3);
  else if (stop - first == 2)
    add_products(job, row, first, 2);
  else if (stop - first == 1)
    add_products(job, row, first, 1);
}

static int64_t scratch_bytes(const pc_job *job) {
  return pc_round_up(job->in[1]->shape[2], F32_LANES) * plane_size(job) * sizeof(float);
}

PC_FUNCTION(hog_scores, const pc_job *job, const pc_window *window) {
  const pc_view *descriptor = job->in[0];
  const int64_t *shape = job->in[1]->shape, top = window->start[0], bottom = window->stop[0];
  if (top == bottom) // the descriptor may be lower than the weights
    return;
  block_row row = {job->scratch, plane_size(job)};
  memset(job->scratch, 0, scratch_bytes(job)); // spare lanes must not be slow subnormals
  for (row.left = window->start[1]; row.left < window->stop[1]; row.left += TILE_PLACES) {
    row.places = pc_min(TILE_PLACES, window->stop[1] - row.left);
    for (row.y = top; row.y < bottom + shape[0] - 1; row.y++) {
      const char *blocks = (char *)pc_row(descriptor, row.y) + row.left * descriptor->stride[1];
      hog_transpose(job->scratch, row.size, blocks, descriptor->stride[1],
                    row.places + shape[1] - 1, shape[2]);
      hog_score_row(job, &row, pc_max(row.y - bottom + 1, 0), pc_min(row.y - top + 1, shape[0]));
    }
  }
}

static void prepare(const pc_job *job, pc_needs *needs) { needs->scratch = scratch_bytes(job); }

PC_KERNELS({"hog_scores", hog_scores, .prepare = prepare});
