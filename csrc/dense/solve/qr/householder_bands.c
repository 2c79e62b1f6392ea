// QR of a very tall and thin matrix, in bands of rows that fit the cache and that threads share.
//
// Each band is factored alone, and then the stack of their Rs. The matrix's first rows join that
// stack as they are, so the signs are those of one factorisation of the whole.
//
// Build: no scheduling
#include "dense/solve/qr/householder.h"
#include "simd/real.h"

enum { BAND_BYTES = 64 << 10, LONGEST_BAND = 4096, FEWEST_BANDS = 4 };

typedef struct {
  matrix a, q;
  int64_t bands, band_bytes; // of each one's factors
  matrix stack;              // the first rows and the bands' Rs, and later the Q of those
  char *memory;
} banding;

static banding banding_of(int64_t rows, int64_t columns) {
  const int64_t least = pc_min(BAND_BYTES / sizeof(real) / columns, LONGEST_BAND);
  banding b = {.bands = pc_max((rows - columns) / least, 1)};
  b.band_bytes = householder_bytes(pc_divide_up(rows - columns, b.bands), columns);
  b.stack = padded_columns(NULL, (b.bands + 1) * columns, columns);
  return b;
}

bool suits_bands(int64_t rows, int64_t columns) {
  return columns && columns <= pc_min(rows, THIN_COLUMNS) &&
         banding_of(rows, columns).bands >= FEWEST_BANDS;
}

int64_t banded_bytes(int64_t rows, int64_t columns) {
  const banding b = banding_of(rows, columns);
  return b.bands * b.band_bytes + b.stack.column_step * columns * sizeof(real) +
         householder_bytes(b.stack.rows, columns);
}

static matrix band_of(const banding *b, matrix m, int64_t index) {
  const int64_t start = pc_share(m.rows - m.columns, index, b->bands);
  const int64_t stop = pc_share(m.rows - m.columns, index + 1, b->bands);
  return block_of(m, m.columns + start, 0, stop - start, m.columns);
}

static matrix square_of(matrix m, int64_t index) {
  return block_of(m, index * m.columns, 0, m.columns, m.columns);
}

static void factor_band(void *context, int64_t index, void *scratch) {
  const banding *b = context;
  const householder h = factor_householder((team){.scratch = scratch}, band_of(b, b->a, index),
                                           b->memory + index * b->band_bytes);
  write_r(&h, square_of(b->stack, index + 1));
}

static void write_band(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const banding *b = context;
  const matrix q = band_of(b, b->q, index);
  const householder h = householder_in(b->memory + index * b->band_bytes, q.rows, q.columns);
  write_thin_q(&h, q, square_of(b->stack, index + 1));
}

void qr_in_bands(team crew, matrix a, matrix q, matrix r, void *memory) {
  banding b = banding_of(a.rows, a.columns);
  b.a = a, b.q = q, b.memory = memory;
  b.stack.data = (real *)(b.memory + b.bands * b.band_bytes);
  copy_matrix(square_of(b.stack, 0), square_of(a, 0));
  run_tasks(crew, b.bands, factor_band, &b);
  const householder h = factor_householder(crew, b.stack, element(b.stack, 0, a.columns));
  write_q(crew, &h, b.stack);
  write_r(&h, r);
  copy_matrix(square_of(q, 0), square_of(b.stack, 0));
  run_tasks(crew, b.bands, write_band, &b);
}
