// CLAHE's first pass: the table that equalises each tile, after its counts have been clipped.
//
// Build: 32-byte vectors
#include "image/statistics/chunks.h"
#include "image/statistics/counter.h"

enum { SMALL_TILE = 512 }; // pixels; counting so few one by one is quicker than opening a counter

typedef struct {
  int64_t tile_height, tile_width;
  double most; // that a level may count, once it is rounded down
} tables_params;

typedef struct {
  uint8_t buffer[CHUNK_BYTES];
  uint32_t counter[];
} workspace;

typedef struct {
  int64_t top, left, bottom, right;
} box;

// The pixels beyond the image are mirrored.
PC_INLINE void count_one_by_one(uint32_t *counts, const pc_view *image, box part, int size) {
  const int64_t height = image->shape[0], width = image->shape[1];
  for (int64_t y = part.top; y < part.bottom; y++) {
    const void *row = pc_row(image, pc_border_index(y, height, PC_REFLECT101));
    for (int64_t x = part.left; x < part.right; x++) {
      const int64_t at = pc_border_index(x, width, PC_REFLECT101);
      counts[size == 1 ? ((const uint8_t *)row)[at] : ((const uint16_t *)row)[at]]++;
    }
  }
}

PC_INLINE uint32_t *count_tile(const pc_view *image, box tile, workspace *own, int size) {
  const int64_t bottom = pc_clamp(image->shape[0], tile.top, tile.bottom);
  const int64_t right = pc_clamp(image->shape[1], tile.left, tile.right);
  const int64_t pixels = (bottom - tile.top) * (right - tile.left);
  if (pixels <= SMALL_TILE) {
#pragma GCC unroll 8
    for (int level = 0; level < levels_of(size); level += I32_LANES) // memset starts slowly
      v_store(own->counter + level, v_zero());
    count_one_by_one(own->counter, image, tile, size);
    return own->counter;
  }
  pc_view inside = *image;
  inside.data = (char *)pc_row(image, tile.top) + tile.left * size;
  inside.first_row = 0, inside.shape[0] = bottom - tile.top, inside.shape[1] = right - tile.left;
  counter into = open_counter(size, pixels, own->counter);
  for (int64_t index = 0; index < count_chunks(&inside); index++) {
    const chunk part = read_chunk(&inside, index, own->buffer);
    count_levels(&into, part.data, part.bytes / size);
  }
  uint32_t *counts = close_counter(&into);
  count_one_by_one(counts, image, (box){tile.top, right, bottom, tile.right}, size);
  count_one_by_one(counts, image, (box){bottom, tile.left, tile.bottom, tile.right}, size);
  return counts;
}

// Returns the sum of what is left.
PC_INLINE int32_t clip(uint32_t *counts, int levels, int32_t most) {
  vint kept = v_zero();
#pragma GCC unroll 4
  for (int level = 0; level < levels; level += I32_LANES) {
    const vint clipped = i32_min(v_load(counts + level), i32_splat(most));
    v_store(counts + level, clipped);
    kept = i32_add(kept, clipped);
  }
  return i32_total(kept);
}

// Gives the running sums of the counts, and moves `carry` on by all of them.
PC_INLINE vint running_sums(vint counts, vint *carry) {
  static const uint8_t LAST[] = {12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15};
  counts = i32_add(counts, v_shift_bytes(counts, 4));
  counts = i32_add(counts, v_shift_bytes(counts, 8));
  if (BLOCKS > 1)
    counts = i32_add(counts, v_previous_block(u8_lookup(counts, v_load_block(LAST))));
  const vint sums = i32_add(counts, *carry);
  *carry = i32_add(*carry, v_last_block(u8_lookup(counts, v_load_block(LAST))));
  return sums;
}

// What was clipped is shared out equally, and its remainder over evenly spaced levels.
PC_INLINE void write_table(char *table, uint32_t *counts, int32_t pixels, int32_t most, int size) {
  const int levels = levels_of(size), excess = pixels - clip(counts, levels, most);
  const int remainder = excess % levels, spacing = levels / pc_max(remainder, 1);
  for (int k = 0; k < remainder; k++)
    counts[k * spacing]++;
  const vint share = i32_splat(excess / levels);
  const vf32 scale = f32_splat((float)(levels - 1) / (float)pixels);
  vint carry = v_zero();
  for (int level = 0; level < levels; level += VECTOR_BYTES / size) {
    vint entries[4];
    for (int k = 0; k < 4 / size; k++) {
      const vint given = i32_add(v_load(counts + level + k * I32_LANES), share);
      entries[k] = i32_round_f32(f32_mul(f32_from_i32(running_sums(given, &carry)), scale));
    }
    v_store(table + level * size, size == 1
                                      ? u8_from_i32(entries[0], entries[1], entries[2], entries[3])
                                      : u16_from_i32(entries[0], entries[1]));
  }
}

PC_INLINE void make_tables(const pc_job *job, const pc_window *window, int size) {
  const tables_params *params = job->params;
  const int64_t height = params->tile_height, width = params->tile_width;
  for (int64_t row = window->start[0]; row < window->stop[0]; row++)
    for (int64_t column = window->start[1]; column < window->stop[1]; column++) {
      const box tile = {row * height, column * width, (row + 1) * height, (column + 1) * width};
      write_table((char *)pc_row(job->out[0], row) + column * job->out[0]->stride[1],
                  count_tile(job->in[0], tile, job->scratch, size), height * width, params->most,
                  size);
    }
}

PC_FUNCTION(clahe_tables, const pc_job *job, const pc_window *window) {
  if (job->in[0]->itemsize == 1)
    make_tables(job, window, 1);
  else
    make_tables(job, window, 2);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const tables_params *params = job->params;
  needs->scratch = sizeof(workspace) +
                   counter_bytes(job->in[0]->itemsize, params->tile_height * params->tile_width);
}

static const pc_field fields[] = {PC_FIELD(tables_params, tile_height),
                                  PC_FIELD(tables_params, tile_width),
                                  PC_VARYING_FIELD(tables_params, most),
                                  {0}};

PC_KERNELS({"clahe_tables", clahe_tables, NULL, fields, sizeof(tables_params), prepare});
