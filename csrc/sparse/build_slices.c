// Build: 32-byte vectors
#include "sparse/csr.h"
#include "sparse/slices.h"

enum { BLOCK_ENTRIES = 16384, MOST_DIAGONALS = 1024, SHORT_ROW = 64 };

typedef struct {
  int64_t columns;
} slice_params;

static const pc_field fields[] = {PC_FIELD(slice_params, columns), {0}};

// The diagonals are those of the longest row. False if another row has others, or too many gaps.
PC_INLINE bool append_diagonals(streams *to, const csr *m, int64_t first, int place,
                                int64_t columns, int size) {
  int longest = 0;
  for (int lane = 1; lane < SLICE; lane++)
    if (row_length(m, first + lane) > row_length(m, first + longest))
      longest = lane;
  const int64_t count = row_length(m, first + longest);
  const int64_t entries = m->pointers[first + SLICE] - m->pointers[first];
  if (!count || count > MOST_DIAGONALS || 3 * SLICE * count > 4 * entries)
    return false;
  int32_t *restrict starts = to->words + to->word_count + 1;
  for (int64_t j = 0; j < count; j++) {
    starts[j] = m->indices[m->pointers[first + longest] + j] - longest;
    if (starts[j] < 0 || starts[j] > columns - SLICE)
      return false;
  }
  uint8_t *restrict present = (uint8_t *)(starts + count);
  char *restrict values = to->values + to->value_count * size;
  for (int64_t j = 0; j < count; j += 4)
    starts[count + j / 4] = -1;
  for (int lane = 0; lane < SLICE; lane++) {
    const int32_t *column = m->indices + m->pointers[first + lane];
    const int32_t *const stop = m->indices + m->pointers[first + lane + 1];
    const char *from = m->values + m->pointers[first + lane] * size;
    for (int64_t j = 0; j < count; j++)
      if (__builtin_expect(column < stop && *column == starts[j] + lane, 1)) {
        memcpy(values + (j * SLICE + lane) * size, from, size);
        column++, from += size;
      } else {
        memset(values + (j * SLICE + lane) * size, 0, size);
        present[j] &= ~(1 << lane);
      }
    if (column < stop)
      return false;
  }
  starts[-1] = header_of(DIAGONALS, place, count);
  to->word_count += 1 + count + pc_divide_up(count, 4);
  to->value_count += count * SLICE;
  return true;
}

// Longest first: by counting for short rows, and by insertion for the few long ones.
static void sort_by_length(int32_t *sorted, const int32_t *rows, int count, const csr *m) {
  int next[SHORT_ROW + 2] = {0};
  for (int i = 0; i < count; i++)
    next[SHORT_ROW - pc_min(row_length(m, rows[i]), SHORT_ROW) + 1]++;
  for (int key = 1; key <= SHORT_ROW; key++)
    next[key] += next[key - 1];
  for (int i = 0; i < count; i++) {
    const int64_t length = row_length(m, rows[i]);
    int at = next[SHORT_ROW - pc_min(length, SHORT_ROW)]++;
    for (; length > SHORT_ROW && at && row_length(m, sorted[at - 1]) < length; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = rows[i];
  }
}

static void append_others(streams *to, const csr *m, const int32_t *rows, int count,
                          int64_t first) {
  int32_t sorted[BLOCK_ROWS];
  sort_by_length(sorted, rows, count, m);
  for (int i = 0; i < count; i += SLICE) {
    const int64_t shared =
        i + SLICE > count ? 0 : pc_min(row_length(m, sorted[i + SLICE - 1]), LONGEST_RECORD);
    if (shared) {
      to->words[to->word_count] = header_of(GATHERED, 0, shared);
      for (int lane = 0; lane < SLICE; lane++)
        ((uint8_t *)(to->words + to->word_count + 1))[lane] = sorted[i + lane] - first;
      to->word_count += 1 + SLICE / 4;
      append_entries(to, m, sorted + i, SLICE, 0, shared);
    }
    for (const int32_t *row = sorted + i; row < sorted + pc_min(i + SLICE, count); row++)
      for (int64_t done = shared; done < row_length(m, *row); done += LONGEST_RECORD) {
        const int64_t rest = pc_min(row_length(m, *row) - done, LONGEST_RECORD);
        to->words[to->word_count++] = header_of(REST, *row - first, rest);
        append_entries(to, m, row, 1, done, rest);
      }
  }
}

// Blocks are threads' smallest shares, so long rows make short blocks.
static int64_t block_stop(const csr *m, int64_t first) {
  int64_t stop = first + 1;
  for (; stop < pc_min(first + BLOCK_ROWS, m->rows); stop++) {
    const int64_t entries = m->pointers[stop] - m->pointers[first];
    if (entries >= ((stop - first) % SLICE ? SLICE * BLOCK_ENTRIES : BLOCK_ENTRIES))
      break;
  }
  return stop;
}

// The outputs are the values, the words, the blocks' starts and their count.
PC_FUNCTION(build_slices, const pc_job *job, const pc_window *window) {
  (void)window;
  const csr m = csr_of(job);
  const int64_t columns = ((const slice_params *)job->params)->columns;
  streams to = {job->out[0]->data, (int32_t *)job->out[1]->data};
  block_start *const blocks = (block_start *)job->out[2]->data, *block = blocks;
  for (int64_t first = 0, stop; first < m.rows; first = stop) {
    stop = block_stop(&m, first);
    *block++ = (block_start){to.word_count, to.value_count, first};
    int32_t others[BLOCK_ROWS];
    int count = 0;
    for (int64_t row = first; row < stop; row += SLICE) {
      const bool placed =
          row + SLICE <= stop &&
          (m.itemsize == 8   ? append_diagonals(&to, &m, row, row - first, columns, 8)
           : m.itemsize == 4 ? append_diagonals(&to, &m, row, row - first, columns, 4)
                             : append_diagonals(&to, &m, row, row - first, columns, 16));
      for (int64_t other = row; !placed && other < pc_min(row + SLICE, stop); other++)
        others[count++] = other;
    }
    if (count)
      append_others(&to, &m, others, count, first);
  }
  *block = (block_start){to.word_count, to.value_count, m.rows};
  *(int64_t *)job->out[3]->data = block - blocks;
}

PC_KERNELS({"build_slices", build_slices, NULL, fields, sizeof(slice_params)});
