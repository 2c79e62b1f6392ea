#include "elementwise/map.h"

#include "elementwise/gather.h"

const pc_field map_fields[] = {
    PC_FIELD(map_params, wrap),  PC_FIELD(map_params, rounding), PC_FIELD(map_params, shift),
    PC_FIELD(map_params, scale), PC_FIELD(map_params, offset),   {0},
};

enum {
  OPERANDS = MAP_INPUTS + 1, // the output comes first
  TILE = 2048,               // elements that pass through the buffers at a time
  LONG_ROW = 2 * MAP_BLOCK,  // shorter rows are gathered into tiles
  ALIGNED_ROW = 1024,        // from here on it pays to align the widest operand
};

static const int itemsizes[] = {[PC_U8] = 1,  [PC_U16] = 2, [PC_I16] = 2,
                                [PC_I32] = 4, [PC_F32] = 4, [PC_F64] = 8};

static const map_params WIDENING = {.rounding = PC_NEAREST_EVEN, .scale = 1};

typedef struct {
  int64_t length;
  int64_t stride[OPERANDS];
} axis;

typedef struct {
  _Alignas(PC_ALIGNMENT) char bytes[TILE * sizeof(double) + PC_ALIGNMENT];
} buffer;

// The window as nested loops, innermost first. Axis 0 is dense or broadcast in each operand.
typedef struct {
  const map_variant *variant;
  const map_params *params;
  map_params narrowing; // for results that are not yet in the output's type
  int operands, depth;
  bool streams;
  const pc_view *views[OPERANDS];
  char *data[OPERANDS];
  axis axes[PC_MAX_DIMS + 2];
  struct contents {
    const char *data;
    int64_t rows, columns;
  } held[OPERANDS]; // by each input's buffer
  repeat_table repeats[OPERANDS];
  buffer buffers[OPERANDS], unconverted;
} walk;

static void add_axis(walk *w, const axis *outer) {
  axis *inner = &w->axes[w->depth - 1];
  bool continues = true;
  for (int k = 0; k < w->operands; k++)
    if (w->depth == 1 && inner->length == 1)
      continues &= outer->stride[k] == w->views[k]->itemsize || outer->stride[k] == 0;
    else
      continues &= outer->stride[k] == inner->stride[k] * inner->length;
  if (!continues)
    w->axes[w->depth++] = *outer;
  else if (inner->length == 1)
    *inner = *outer;
  else
    inner->length *= outer->length;
}

static void find_axes(walk *w, const pc_window *window) {
  w->depth = 1;
  w->axes[0].length = 1;
  w->axes[1] = (axis){.length = 1};
  for (int k = 0; k < w->operands; k++) {
    w->data[k] = w->views[k]->data;
    w->axes[0].stride[k] = w->views[k]->itemsize;
  }
  for (int d = window->ndim - 1; d >= 0; d--) {
    axis next = {.length = window->stop[d] - window->start[d]};
    for (int k = 0; k < w->operands; k++) {
      const pc_view *view = w->views[k];
      const int own = d - (window->ndim - view->ndim);
      if (own >= 0 && view->shape[own] != 1) {
        next.stride[k] = view->stride[own];
        w->data[k] += (window->start[d] - (own ? 0 : view->first_row)) * view->stride[own];
      }
    }
    if (next.length > 1)
      add_axis(w, &next);
  }
}

PC_INLINE void convert(char *target, pc_dtype to, const char *source, pc_dtype from, int64_t count,
                       const map_params *params) {
  convert_row(&(map_row){{source}, {-1}, target, target + count * itemsizes[to], params, from, to});
}

PC_INLINE map_tile tile_at(const walk *w, int k, int64_t y, int64_t x, int64_t rows,
                           int64_t columns) {
  const int64_t row_stride = w->axes[1].stride[k], column_stride = w->axes[0].stride[k];
  return (map_tile){w->data[k] + y * row_stride + x * column_stride,
                    rows,
                    columns,
                    row_stride,
                    column_stride,
                    w->views[k]->itemsize};
}

PC_INLINE bool is_dense(const map_tile *tile) {
  return tile->column_stride && tile->rows * tile->columns % MAP_BLOCK == 0 &&
         (tile->rows == 1 || tile->row_stride == tile->columns * tile->itemsize);
}

// Gives the row function its input k, through a buffer if it cannot be read where it lies.
PC_INLINE void supply_input(walk *w, int k, map_tile tile, map_row *row) {
  const bool uniform = !tile.column_stride && (tile.rows == 1 || !tile.row_stride);
  if (uniform)
    tile.rows = 1, tile.columns = MAP_BLOCK;
  const bool dense = is_dense(&tile), converted = w->views[k]->dtype != row->from;
  char *ready = w->buffers[k].bytes;
  row->moves[k - 1] = uniform ? 0 : -1;
  row->in[k - 1] = dense && !converted ? tile.data : ready;
  struct contents *held = &w->held[k];
  if ((dense && !converted) ||
      (held->data == tile.data && held->rows == tile.rows && held->columns == tile.columns))
    return;
  held->data = tile.data, held->rows = tile.rows, held->columns = tile.columns;
  if (!dense)
    gather_tile(converted ? w->unconverted.bytes : ready, tile, &w->repeats[k]);
  if (converted)
    convert(ready, row->from, dense ? tile.data : w->unconverted.bytes, w->views[k]->dtype,
            pc_round_up(tile.rows * tile.columns, MAP_BLOCK), &WIDENING);
}

PC_INLINE bool converts_output(const walk *w) {
  return w->views[0]->dtype != w->variant->to || w->variant->unscaled;
}

PC_INLINE map_row blank_row(const walk *w) {
  return (map_row){.params = w->params,
                   .from = w->variant->from,
                   .to = w->variant->to,
                   .table = w->variant->table};
}

// A tile has at most TILE elements.
PC_FUNCTION(map_tile_at, walk *w, int64_t y, int64_t x, int64_t rows, int64_t columns) {
  map_row row = blank_row(w);
  for (int k = 1; k < w->operands; k++)
    supply_input(w, k, tile_at(w, k, y, x, rows, columns), &row);
  const map_tile out = tile_at(w, 0, y, x, rows, columns);
  const int64_t count = pc_round_up(rows * columns, MAP_BLOCK);
  const bool dense = is_dense(&out), converted = converts_output(w);
  char *finished = dense ? out.data : w->buffers[0].bytes;
  row.out = converted ? w->unconverted.bytes : finished;
  row.end = row.out + count * (converted ? itemsizes[row.to] : out.itemsize);
  w->variant->function(&row);
  if (converted)
    convert(finished, w->views[0]->dtype, row.out, row.to, count, &w->narrowing);
  if (!dense)
    scatter_tile(out, finished);
}

// One row of each operand, where it lies or in its buffer.
typedef struct {
  char *data[OPERANDS];
  int64_t stride[OPERANDS];
} line;

// Whole blocks of a row that needs no conversion.
PC_INLINE void map_directly(const walk *w, map_row *row, const line *at, int64_t x, int64_t stop) {
  for (int k = 1; k < OPERANDS; k++)
    row->in[k - 1] = at->data[k] + x * at->stride[k];
  row->out = at->data[0] + x * at->stride[0];
  row->end = at->data[0] + stop * at->stride[0];
  w->variant->function(row);
}

PC_INLINE int64_t items_to_align(map_tile row) {
  enum { THIRD = 43 }; // the inverse of 3, modulo 64
  const uintptr_t bytes = -(uintptr_t)row.data % VECTOR_BYTES;
  return row.itemsize == 3 ? bytes * THIRD % VECTOR_BYTES : bytes >> __builtin_ctz(row.itemsize);
}

// Whether stores may bypass the cache. They must be aligned, and not just ahead of an input modulo
// 4 KiB: the processor would take them to overlap its loads, and wait.
PC_INLINE bool can_stream(const walk *w, const line *at, int64_t start) {
  for (int k = 1; k < w->operands; k++)
    if (at->stride[k] == at->stride[0] && (uintptr_t)(at->data[0] - at->data[k] - 1) % 4096 < 63)
      return false;
  return (uintptr_t)(at->data[0] + start * at->stride[0]) % VECTOR_BYTES == 0;
}

static void map_direct_rows(walk *w) {
  const int64_t length = w->axes[0].length;
  const bool aligns = length >= ALIGNED_ROW;
  const int leader = !w->streams && w->axes[0].stride[1] > w->axes[0].stride[0]; // which is aligned
  bool in_place = false;
  map_row row = blank_row(w);
  for (int k = 1; k < w->operands; k++) {
    in_place |= w->data[k] == w->data[0];
    row.moves[k - 1] = -1;
  }
  line at = {.data = {w->data[0], w->data[0], w->data[0], w->data[0]}}; // absent inputs stay put
  for (int64_t y = 0; y < w->axes[1].length; y++) {
    for (int k = 0; k < w->operands; k++) {
      at.data[k] = tile_at(w, k, y, 0, 1, 0).data, at.stride[k] = w->axes[0].stride[k];
      if (k && __builtin_expect(!at.stride[k], 0)) {
        supply_input(w, k, tile_at(w, k, y, 0, 1, length), &row);
        at.data[k] = w->buffers[k].bytes;
      }
    }
    const int64_t start = aligns ? items_to_align(tile_at(w, leader, y, 0, 1, 0)) : 0;
    const int64_t stop = start + ((length - start) & -MAP_BLOCK);
    // An end takes a whole block that overlaps its neighbour, unless that would apply the
    // operation twice.
    if (start && in_place)
      map_tile_at(w, y, 0, 1, start);
    else if (start)
      map_directly(w, &row, &at, 0, MAP_BLOCK);
    row.streams = w->streams && !in_place && can_stream(w, &at, start);
    map_directly(w, &row, &at, start, stop);
    row.streams = false;
    if (stop < length && in_place)
      map_tile_at(w, y, stop, 1, length - stop);
    else if (stop < length)
      map_directly(w, &row, &at, length - MAP_BLOCK, length);
  }
}

static void map_long_rows(walk *w) {
  bool converts = converts_output(w);
  for (int k = 1; k < w->operands; k++)
    converts |= w->views[k]->dtype != w->variant->from && w->axes[0].stride[k];
  if (!converts)
    return map_direct_rows(w);
  for (int64_t y = 0; y < w->axes[1].length; y++)
    for (int64_t x = 0, count; x < w->axes[0].length; x += count) {
      count = pc_min(w->axes[0].length - x, TILE);
      count = count < MAP_BLOCK ? count : count & -MAP_BLOCK;
      map_tile_at(w, y, x, 1, count);
    }
}

static void map_short_rows(walk *w) {
  const int64_t columns = w->axes[0].length, rows = w->axes[1].length;
  int64_t most = rows * columns <= TILE ? rows : TILE / columns;
  if (most < rows && most >= MAP_BLOCK)
    most &= -MAP_BLOCK;
  for (int64_t y = 0; y < rows; y += most)
    map_tile_at(w, y, 0, pc_min(most, rows - y), columns);
}

static bool exceeds_cache(const walk *w) {
  int64_t bytes = 0;
  for (int k = 0; k < w->operands; k++)
    bytes += w->views[k]->temporary ? 0 : pc_size(w->views[k]) * w->views[k]->itemsize;
  return bytes >= PC_STREAMED_BYTES && !w->views[0]->temporary;
}

// Moves to the next plane of rows; false after the last.
static bool next_plane(walk *w, int64_t *indices) {
  for (int d = 2; d < w->depth; d++) {
    const bool carries = ++indices[d] == w->axes[d].length;
    for (int k = 0; k < w->operands; k++)
      w->data[k] += w->axes[d].stride[k] * (carries ? 1 - w->axes[d].length : 1);
    if (!carries)
      return true;
    indices[d] = 0;
  }
  return false;
}

void map_as(const pc_job *job, const pc_window *window, const map_variant *variant) {
  walk w;
  w.variant = variant;
  w.params = job->params;
  w.narrowing = (map_params){w.params->wrap, w.params->rounding,
                             .scale = variant->unscaled ? w.params->scale : 1};
  w.operands = job->inputs + 1;
  for (int k = 0; k < w.operands; k++) {
    w.views[k] = k ? job->in[k - 1] : job->out[0];
    w.held[k].data = NULL;
    w.repeats[k].copies = 0;
  }
  find_axes(&w, window);
  w.streams = w.axes[0].length >= ALIGNED_ROW && exceeds_cache(&w);
  int64_t indices[PC_MAX_DIMS + 2];
  for (int d = 2; d < w.depth; d++)
    indices[d] = 0;
  do {
    if (w.axes[0].length >= LONG_ROW)
      map_long_rows(&w);
    else
      map_short_rows(&w);
  } while (next_plane(&w, indices));
  if (w.streams)
    v_fence();
}

void map_run(const pc_job *job, const pc_window *window) {
  const map_variant *variant = job->variant;
  if (variant->from_bytes && job->in[0]->dtype == PC_U8 && job->in[1]->dtype == PC_U8)
    map_as(job, window, &(map_variant){variant->from_bytes, PC_U8, variant->to});
  else
    map_as(job, window, variant);
}
