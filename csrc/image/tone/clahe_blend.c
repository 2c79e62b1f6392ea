// CLAHE's second pass: each pixel blends its entries in the tables of the four nearest tiles.
// A cell is the pixels between four tiles' centres, which are its corners.
//
// The arithmetic is float32's, unfused and in OpenCV's order, so it gives the same bytes anywhere.
#include <math.h>

#include "image/image.h"
#include "indexing/entries.h"

enum {
  CORNERS = 4, // top left, top right, bottom left, bottom right
  BYTE_LEVELS = 256,
  BLOCK_PIXELS = 1024, // of a row, whose weights and entries stay in the first-level cache
  BLOCK_CELLS = 16,
  NARROW_BLOCK = 128,       // pixels; the tables of 16 bits stay in a cache only for a cell or two
  LEAST_JOINED_PIXELS = 32, // of a cell, to pay for joining its tables
};

typedef struct {
  int64_t tile_height, tile_width;
} blend_params;

// The tiles on either side of a row or a column, and the second one's weight.
typedef struct {
  int32_t tiles[2];
  float weight;
} neighbours;

typedef struct {
  int32_t tiles[2];
  int start, stop; // in its block
} cell;

// Some columns of the window.
typedef struct {
  float weights[BLOCK_PIXELS];
  union { // each pixel's entries
    uint8_t bytes[BLOCK_PIXELS][CORNERS];
    uint16_t words[CORNERS / 2][BLOCK_PIXELS][2]; // the upper two, and the lower
  };
  uint8_t joined[BLOCK_CELLS][BYTE_LEVELS][CORNERS]; // so that one load fetches all four
  cell cells[BLOCK_CELLS];
  int cell_count, width;
} block;

PC_INLINE neighbours neighbours_of(int64_t at, float tiles_per_pixel, int64_t tiles) {
  const float place = (float)at * tiles_per_pixel - 0.5f, before = floorf(place);
  return (neighbours){{pc_clamp(before, 0, tiles - 1), pc_min(before + 1, tiles - 1)},
                      place - before};
}

PC_INLINE bool are_same(const int32_t *tiles, const int32_t *others) {
  return tiles[0] == others[0] && tiles[1] == others[1];
}

// Takes as many of the columns from `left` to `right` as suit a block.
static void open_block(block *own, const pc_job *job, int64_t left, int64_t right) {
  const float tiles_per_pixel = 1 / (float)((const blend_params *)job->params)->tile_width;
  const int wanted = job->in[0]->itemsize == 1 ? BLOCK_PIXELS : NARROW_BLOCK;
  int x = 0, count = 0;
  for (; x < pc_min(right - left, BLOCK_PIXELS); x++) {
    const neighbours column = neighbours_of(left + x, tiles_per_pixel, job->in[1]->shape[1]);
    if (!count || !are_same(column.tiles, own->cells[count - 1].tiles)) {
      if (count == BLOCK_CELLS || x >= wanted)
        break;
      own->cells[count++] = (cell){{column.tiles[0], column.tiles[1]}, x};
    }
    own->cells[count - 1].stop = x + 1;
    own->weights[x] = column.weight;
  }
  own->cell_count = count, own->width = x;
  memset(own->weights + x, 0, (pc_round_up(x, VECTOR_BYTES) - x) * sizeof(float));
}

PC_INLINE const void *table_of(const pc_view *tables, neighbours row, cell part, int corner) {
  return (char *)pc_row(tables, row.tiles[corner / 2]) + part.tiles[corner % 2] * tables->stride[1];
}

PC_FUNCTION(join_tables, block *own, const pc_view *tables, neighbours row) {
  for (int k = 0; k < own->cell_count; k++) {
    const uint8_t *corners[CORNERS];
    for (int corner = 0; corner < CORNERS; corner++)
      corners[corner] = table_of(tables, row, own->cells[k], corner);
    for (int level = 0; level < BYTE_LEVELS; level += VECTOR_BYTES) {
      vint given[CORNERS];
      for (int corner = 0; corner < CORNERS; corner++)
        given[corner] = v_spread(v_load(corners[corner] + level));
      for (int half = 0; half < 2; half++) {
        const vint top = v_spread((half ? u8_zip1 : u8_zip0)(given[0], given[1]));
        const vint bottom = v_spread((half ? u8_zip1 : u8_zip0)(given[2], given[3]));
        v_store(own->joined[k][level + half * I16_LANES], i16_zip0(top, bottom));
        v_store(own->joined[k][level + half * I16_LANES + I32_LANES], i16_zip1(top, bottom));
      }
    }
  }
}

PC_INLINE void fetch_apart(block *own, const void *in, const pc_view *tables, neighbours row,
                           int size) {
  for (int k = 0; k < own->cell_count; k++) {
    const cell part = own->cells[k];
    const void *corners[CORNERS];
    for (int corner = 0; corner < CORNERS; corner++)
      corners[corner] = table_of(tables, row, part, corner);
#pragma GCC unroll 2
    for (int x = part.start; x < part.stop; x++) {
      const int64_t level = index_at(in, size, x);
      uint32_t pairs[2];
      for (int side = 0; side < 2; side++)
        pairs[side] = index_at(corners[2 * side], size, level) |
                      index_at(corners[2 * side + 1], size, level) << 8 * size;
      if (size == 1)
        memcpy(own->bytes[x], &(uint32_t){pairs[0] | pairs[1] << 16}, CORNERS);
      else
        for (int side = 0; side < 2; side++)
          memcpy(own->words[side][x], &pairs[side], sizeof *pairs);
    }
  }
}

PC_INLINE void fetch_joined(block *own, const uint8_t *in) {
  for (int k = 0; k < own->cell_count; k++) {
    const cell part = own->cells[k];
    copy_dense_entries((char *)own->bytes[part.start], in + part.start, 1, part.stop - part.start,
                       (const char *)own->joined[k], CORNERS);
  }
}

PC_INLINE vf32 mix(vf32 first, vf32 second, vf32 weight) {
  return f32_add(f32_mul(first, f32_sub(f32_splat(1), weight)), f32_mul(second, weight));
}

// One vector of results, from pixel `x` on.
PC_INLINE vint blend(const block *own, int x, vf32 row_weight, int size) {
  vint results[4];
  for (int k = 0; k < 4 / size; k++, x += I32_LANES) {
    vf32 corners[CORNERS];
    for (int corner = 0; corner < CORNERS; corner++) {
      const vint packed =
          v_load(size == 1 ? (const void *)own->bytes[x] : own->words[corner / 2][x]);
      const int shift = corner * 8 * size % 32;
      const vint entry = shift ? u32_shr(packed, shift) : packed;
      const bool is_last = shift + 8 * size == 32;
      corners[corner] =
          f32_from_i32(is_last ? entry : v_and(entry, i32_splat((1 << 8 * size) - 1)));
    }
    const vf32 weight = f32_load(own->weights + x);
    results[k] = i32_round_f32(
        mix(mix(corners[0], corners[1], weight), mix(corners[2], corners[3], weight), row_weight));
  }
  return size == 1 ? u8_from_i32(results[0], results[1], results[2], results[3])
                   : u16_from_i32(results[0], results[1]);
}

PC_INLINE void blend_block(const pc_job *job, const pc_window *window, block *own, int64_t left,
                           int size) {
  const blend_params *params = job->params;
  const pc_view *src = job->in[0], *tables = job->in[1];
  const float tiles_per_pixel = 1 / (float)params->tile_height;
  const int64_t height = pc_min(params->tile_height, window->stop[0] - window->start[0]);
  const bool joins = size == 1 && height * params->tile_width >= LEAST_JOINED_PIXELS;
  const int bytes = own->width * size;
  neighbours joined = {{-1, -1}};
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const neighbours row = neighbours_of(y, tiles_per_pixel, tables->shape[0]);
    const uint8_t *in = (const uint8_t *)pc_row(src, y) + left * size;
    uint8_t *out = (uint8_t *)pc_row(job->out[0], y) + left * size;
    if (joins && !are_same(row.tiles, joined.tiles))
      join_tables(own, tables, joined = row);
    if (joins)
      fetch_joined(own, in);
    else
      fetch_apart(own, in, tables, row, size);
    for (int at = 0; at < bytes; at += VECTOR_BYTES) {
      __builtin_prefetch((const void *)((uintptr_t)in + at + 2 * src->stride[0]));
      __builtin_prefetch((const void *)((uintptr_t)out + at + 2 * job->out[0]->stride[0]));
      uint8_t last[VECTOR_BYTES];
      const bool is_whole = at + VECTOR_BYTES <= bytes;
      v_store(is_whole ? out + at : last, blend(own, at / size, f32_splat(row.weight), size));
      if (!is_whole)
        copy_short(out + at, last, bytes - at);
    }
  }
}

PC_FUNCTION(clahe_blend, const pc_job *job, const pc_window *window) {
  block *own = job->scratch;
  for (int64_t left = window->start[1]; left < window->stop[1]; left += own->width) {
    open_block(own, job, left, window->stop[1]);
    if (job->in[0]->itemsize == 1)
      blend_block(job, window, own, left, 1);
    else
      blend_block(job, window, own, left, 2);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  (void)job;
  needs->scratch = sizeof(block);
}

static const pc_field fields[] = {
    PC_FIELD(blend_params, tile_height), PC_FIELD(blend_params, tile_width), {0}};

PC_KERNELS({"clahe_blend", clahe_blend, NULL, fields, sizeof(blend_params), prepare});
