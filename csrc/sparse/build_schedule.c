// The analysis of a triangular matrix, whose diagonal has been taken out. The fourth input is an
// order of the rows in which each comes after those that it needs.
//
// Build: 32-byte vectors
#include "sparse/csr.h"
#include "sparse/schedule.h"

enum { ORDER = 3, DIAGONAL, CHUNK, LEVEL };
enum { LEAST_CHUNK = 512, USUAL_CHUNK = 800, LONGEST_CHUNK = 8192, LEAST_LINES = 16 };
enum { PLACES_AHEAD = 32 };

typedef struct {
  int64_t whole; // all rows are one chunk
} chunk_params;

static const pc_field fields[] = {PC_FIELD(chunk_params, whole), {0}};

// `gap` is how far back the row's nearest need lies. On a grid it is 1 inside a line, and large at
// the start of a plane, so chunks are whole lines of one plane and form a wavefront.
// A level has a row of each line, so a chunk needs enough lines to fill its groups.
static bool starts_chunk(int64_t size, int64_t lines, int64_t gap, int64_t last_gap) {
  const int64_t least = last_gap == 1 ? LEAST_CHUNK / 8 : LEAST_CHUNK;
  return (size >= least && gap > pc_max(size, LEAST_CHUNK)) ||
         (size >= USUAL_CHUNK && lines >= LEAST_LINES && gap > 1) || size >= LONGEST_CHUNK;
}

// The outputs are each row's chunk and its level in that, each chunk's level, and working memory.
PC_FUNCTION(find_chunks, const pc_job *job, const pc_window *window) {
  const csr m = csr_of(job);
  const bool whole = ((const chunk_params *)job->params)->whole;
  const int32_t *order = (const int32_t *)job->in[ORDER]->data;
  int32_t *chunks = (int32_t *)job->out[0]->data, *levels = (int32_t *)job->out[1]->data;
  int32_t *chunk_levels = (int32_t *)job->out[2]->data, *places = (int32_t *)job->out[3]->data;
  for (int64_t place = 0, chunk = -1, first = 0, lines = 0, last_gap = 0; place < window->stop[0];
       place++) {
    const int32_t row = order[place], *const needs = m.indices + m.pointers[row];
    const int64_t count = row_length(&m, row);
    int64_t nearest = -1 - USUAL_CHUNK;
    for (int64_t k = 0; k < count; k++)
      nearest = pc_max(nearest, places[needs[k]]);
    if (!place || (!whole && starts_chunk(place - first, lines, place - nearest, last_gap)))
      first = place, lines = 0, chunk_levels[++chunk] = 0;
    last_gap = place - nearest, lines += last_gap > 1;
    int32_t level = 0, chunk_level = chunk_levels[chunk];
    for (int64_t k = 0; k < count; k++)
      if (chunks[needs[k]] == chunk)
        level = pc_max(level, levels[needs[k]] + 1);
      else
        chunk_level = pc_max(chunk_level, chunk_levels[chunks[needs[k]]] + 1);
    places[row] = place, chunks[row] = chunk, levels[row] = level;
    chunk_levels[chunk] = chunk_level;
  }
}

// Sorts an order of rows by their keys, the second input, and keeps the order of equal ones. The
// second output gets the place at which each key's rows end.
PC_FUNCTION(sort_rows, const pc_job *job, const pc_window *window) {
  const int32_t *order = (const int32_t *)job->in[0]->data;
  const int32_t *keys = (const int32_t *)job->in[1]->data;
  int32_t *sorted = (int32_t *)job->out[0]->data, *next = (int32_t *)job->out[1]->data;
  const int64_t rows = window->stop[0], key_count = job->out[1]->shape[0];
  memset(next, 0, key_count * sizeof *next);
  for (int64_t row = 0; row < rows; row++)
    next[keys[row]]++;
  for (int64_t key = 0, before = 0; key < key_count; key++) {
    const int32_t count = next[key];
    next[key] = before, before += count;
  }
  for (int64_t place = 0; place < rows; place++)
    sorted[next[keys[order[place]]]++] = order[place];
}

// Shortens a group's record if its rows have their columns at the same distances.
static bool make_stencil(int32_t *record, int lanes) {
  int32_t *rows = record + 2, *columns = rows + lanes;
  const int64_t count = record[1];
  for (const int32_t *entry = columns; entry < columns + count * lanes; entry += lanes)
    for (int lane = 1; lane < lanes; lane++)
      if (entry[lane] - rows[lane] != entry[0] - rows[0])
        return false;
  for (int64_t j = 0; j < count; j++)
    columns[j] = columns[j * lanes] - rows[0];
  record[0] = STENCIL;
  return true;
}

// Rows in level order defeat the hardware's prefetcher.
PC_INLINE void fetch_later_row(const csr *m, const int32_t *order, int64_t place) {
  if (place + 2 * PLACES_AHEAD >= m->rows)
    return;
  const int64_t first = m->pointers[order[place + PLACES_AHEAD]];
  __builtin_prefetch(m->pointers + order[place + 2 * PLACES_AHEAD]);
  __builtin_prefetch(m->indices + first);
  __builtin_prefetch(m->values + first * m->itemsize);
}

PC_INLINE void append_records(const pc_job *job, int itemsize) {
  csr m = csr_of(job);
  m.itemsize = itemsize; // as a constant
  const char *diagonal = job->in[DIAGONAL]->data;
  const int32_t *order = (const int32_t *)job->in[ORDER]->data;
  const int32_t *chunks = (const int32_t *)job->in[CHUNK]->data;
  const int32_t *levels = (const int32_t *)job->in[LEVEL]->data;
  streams to = {job->out[0]->data, (int32_t *)job->out[1]->data};
  chunk_start *const starts = (chunk_start *)job->out[2]->data;
  const int group = GROUP_BYTES / m.itemsize;
  int64_t made = 0;
  for (int64_t place = 0, lanes; place < m.rows; place += lanes) {
    const int32_t *rows = order + place, chunk = chunks[rows[0]];
    const int32_t last = order[pc_min(place + group, m.rows) - 1];
    const int64_t count = row_length(&m, rows[0]);
    const bool groups = place + group <= m.rows && chunks[last] == chunk &&
                        levels[last] == levels[rows[0]] && row_length(&m, last) == count;
    lanes = groups ? group : 1;
    if (chunk == made)
      starts[made++] = (chunk_start){to.word_count, to.value_count, 0};
    int32_t *record = to.words + to.word_count;
    record[0] = groups ? GROUP : ONE_ROW, record[1] = count;
    to.word_count += 2;
    for (int lane = 0; lane < lanes; lane++) {
      fetch_later_row(&m, order, place + lane);
      to.words[to.word_count++] = rows[lane];
    }
    append_entries(&to, &m, rows, lanes, 0, count);
    int64_t needs = starts[chunk].needs;
    for (int64_t k = to.word_count - count * lanes; k < to.word_count; k++)
      needs = pc_max(needs, chunks[to.words[k]] == chunk ? 0 : chunks[to.words[k]] + 1);
    starts[chunk].needs = needs;
    if (groups && make_stencil(record, lanes))
      to.word_count -= count * (lanes - 1);
    for (int lane = 0; lane < lanes; lane++)
      copy_value(to.values + to.value_count++ * m.itemsize,
                 diagonal + (int64_t)rows[lane] * m.itemsize, m.itemsize);
  }
  starts[made] = (chunk_start){to.word_count, to.value_count, made};
  *(int64_t *)job->out[3]->data = made;
}

// Here the order is the final one, and chunks are numbered along it. The outputs are the values,
// the words, the chunks' starts and their count.
PC_FUNCTION(build_schedule, const pc_job *job, const pc_window *window) {
  (void)window;
  if (job->in[0]->itemsize == 8)
    append_records(job, 8);
  else if (job->in[0]->itemsize == 4)
    append_records(job, 4);
  else
    append_records(job, 16);
}

PC_KERNELS({"find_chunks", find_chunks, NULL, fields, sizeof(chunk_params)},
           {"sort_rows", sort_rows}, {"build_schedule", build_schedule});
