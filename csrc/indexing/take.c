// NumPy's take along one axis of a table, for int32 or int64 indices.
// Build: 32-byte vectors
#include "indexing/entries.h"

enum { TABLE, INDICES };
enum {
  MOST_PLACES = 1024,
  CHUNK = 128, // of a longer line; short, so that reading indices overlaps with copying entries
  AHEAD_BYTES = 2048,
};

typedef struct {
  int64_t axis;
  int64_t exceeded_length; // the kernel sets it, and the run then raises an IndexError
} take_params;

typedef struct {
  int64_t length, out, table, indices; // the last three are strides
} axis;

typedef struct {
  axis outer[PC_MAX_DIMS];
  int depth;
  int64_t line; // indices that are dense, and whose entries are dense in the output
  int64_t entry_size, entry_stride;
  int32_t length; // of the table
  int index_size;
  bool has_failed;
  const char *checked; // the line from which `places` came
  int32_t places[MOST_PLACES];
} walk;

// Counts negative indices from the end. One that is out of range becomes 0, and is noted in `bad`.
PC_INLINE vint places_of(const char *indices, int index_size, vint length, vint *bad) {
  vint low = v_load(indices), fits = i32_splat(-1);
  if (index_size == 8) {
    const vint next = v_load(indices + VECTOR_BYTES), high = v_order(i32_odds(low, next));
    low = v_order(i32_evens(low, next));
    fits = i32_eq(high, i32_sign(low));
  }
  const vint place = i32_add(low, v_and(i32_sign(low), length));
  fits = v_clear(v_and(fits, i32_gt(length, place)), i32_sign(place));
  *bad = v_or(*bad, v_not(fits));
  return v_and(place, fits);
}

PC_INLINE void find_places(walk *w, const char *indices, int64_t count, int index_size) {
  const vint length = i32_splat(w->length);
  vint bad = v_zero();
  int64_t i = 0;
  for (; i + I32_LANES <= count; i += I32_LANES) {
    __builtin_prefetch(indices + i * index_size + AHEAD_BYTES);
    v_store(w->places + i, places_of(indices + i * index_size, index_size, length, &bad));
  }
  if (i < count) {
    char rest[2 * VECTOR_BYTES] = {0};
    copy_short(rest, indices + i * index_size, (count - i) * index_size);
    v_store(w->places + i, places_of(rest, index_size, length, &bad));
  }
  w->has_failed |= v_any(bad);
}

PC_FUNCTION(check_indices, walk *w, const char *indices, int64_t count) {
  w->index_size == 4 ? find_places(w, indices, count, 4) : find_places(w, indices, count, 8);
}

PC_FUNCTION(take_places, const walk *w, char *out, const char *table, int64_t count) {
  copy_entries(out, w->places, sizeof(int32_t), count,
               (entries){table, w->entry_size, w->entry_stride});
}

static void take_line(walk *w, char *out, const char *table, const char *indices) {
  if (w->line <= MOST_PLACES) {
    if (indices != w->checked)
      check_indices(w, w->checked = indices, w->line);
    return take_places(w, out, table, w->line);
  }
  for (int64_t done = 0; done < w->line; done += CHUNK) {
    const int64_t count = pc_min(w->line - done, CHUNK);
    check_indices(w, indices + done * w->index_size, count);
    take_places(w, out + done * w->entry_size, table, count);
  }
}

// Whether a short line, such as an order of channels, can be continued through the table's rows.
static bool continues_line(const walk *w, axis rows) {
  return !rows.indices && w->line <= CHUNK && rows.out == w->line * w->entry_size &&
         w->entry_stride > 0 && rows.table >= 0 && rows.table % w->entry_stride == 0 &&
         rows.table / w->entry_stride + w->length <= INT32_MAX / MOST_PLACES;
}

static void take_rows(walk *w, axis rows, char *out, const char *table, const char *indices) {
  const int64_t together = pc_min(MOST_PLACES / w->line, rows.length);
  if (indices != w->checked) {
    check_indices(w, w->checked = indices, w->line);
    for (int64_t i = w->line, step = rows.table / w->entry_stride; i < together * w->line; i++)
      w->places[i] = w->places[i - w->line] + step;
  }
  for (int64_t row = 0; row < rows.length; row += together)
    take_places(w, out + row * rows.out, table + row * rows.table,
                pc_min(rows.length - row, together) * w->line);
}

static void take_from(walk *w, int depth, char *out, const char *table, const char *indices) {
  if (depth == w->depth)
    return take_line(w, out, table, indices);
  const axis a = w->outer[depth];
  if (depth + 1 == w->depth && continues_line(w, a))
    return take_rows(w, a, out, table, indices);
  for (int64_t i = 0; i < a.length; i++)
    take_from(w, depth + 1, out + i * a.out, table + i * a.table, indices + i * a.indices);
}

static int64_t first_row_offset(const pc_view *view) { return -view->first_row * view->stride[0]; }

static void take(const pc_job *job, const pc_window *window) {
  take_params *params = (take_params *)job->params;
  const pc_view *table = job->in[TABLE], *indices = job->in[INDICES], *out = job->out[0];
  const int taken = params->axis;
  walk w; // whose places are too many to clear
  w.depth = taken + indices->ndim, w.line = 1, w.has_failed = false, w.checked = NULL;
  w.length = table->shape[taken], w.index_size = indices->itemsize;
  w.entry_size = table->itemsize, w.entry_stride = table->stride[taken];
  for (int d = taken + 1; d < table->ndim; d++)
    w.entry_size *= table->shape[d];
  int64_t at_out = first_row_offset(out), at_table = first_row_offset(table),
          at_indices = first_row_offset(indices);
  for (int d = w.depth - 1; d >= 0; d--) {
    const int64_t start = window->start[d];
    const axis a = w.outer[d] =
        (axis){window->stop[d] - start, out->stride[d], d < taken ? table->stride[d] : 0,
               d < taken ? 0 : indices->stride[d - taken]};
    at_out += start * a.out, at_table += start * a.table, at_indices += start * a.indices;
    if (w.depth == d + 1 && a.indices == w.line * w.index_size && a.out == w.line * w.entry_size)
      w.depth = d, w.line *= a.length;
  }
  take_from(&w, 0, out->data + at_out, table->data + at_table, indices->data + at_indices);
  if (w.has_failed)
    __atomic_store_n(&params->exceeded_length, w.length, __ATOMIC_RELAXED);
}

static const pc_field FIELDS[] = {
    PC_FIELD(take_params, axis), PC_FIELD(take_params, exceeded_length), {0}};

PC_KERNELS({"take", take, NULL, FIELDS, sizeof(take_params)});
