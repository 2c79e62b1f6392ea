// QR a panel of columns at a time. A panel is factored by halves, and its reflectors are applied
// together. While one thread factors the next panel, the others still apply the last one.
//
// Build: no scheduling
#include "dense/solve/qr/householder.h"
#include "simd/real.h"
#include "simd/real_lanes.h"

// Sums down the columns are taken in three levels, which keeps them accurate: of SUMMED_TERMS, of
// those in a band of rows, and of the bands.
enum { SUMMED_TERMS = 32, LEAST_BAND = 1024, MOST_BANDS = 128 };

// Wide panels make efficient products, but add arithmetic, and only one thread factors them.
static int64_t panel_width(int64_t columns) {
  return columns > 384 ? WIDEST_PANEL : columns > 48 ? 32 : 16;
}

static int64_t elements_of(int64_t rows, int64_t columns) { return spread_step(rows) * columns; }

int64_t householder_bytes(int64_t rows, int64_t columns) {
  return sizeof(real) * (elements_of(rows, columns) + elements_of(columns, columns + 2) +
                         elements_of(panel_width(columns), columns));
}

householder householder_in(void *memory, int64_t rows, int64_t columns) {
  householder h = {padded_columns(memory, rows, columns)};
  h.r = padded_columns(element(h.v, 0, columns), columns, columns);
  h.scales = element(h.r, 0, columns), h.norms = element(h.r, 0, columns + 1);
  h.t = padded_columns(element(h.r, 0, columns + 2), panel_width(columns), columns);
  return h;
}

// One of the two places in a task's scratch for the result of a product.
static matrix temporary(void *scratch, int which, int64_t rows, int64_t columns) {
  real *data = (real *)((char *)scratch + GEMM_SCRATCH) + which * WIDEST_PANEL * WIDEST_SLICE;
  return (matrix){data, rows, columns, pc_round_up(columns, PC_ALIGNMENT / sizeof(real)), 1};
}

static void multiply(matrix out, real alpha, matrix a, matrix b, void *scratch) {
  gemm_serial(&(product){a, b, out, .alpha = alpha}, scratch);
}

// a.T @ b, in the first temporary. It needs the second too.
static matrix dots_of(matrix a, matrix b, void *scratch) {
  const matrix out = temporary(scratch, 0, a.columns, b.columns);
  const matrix part = temporary(scratch, 1, a.columns, b.columns);
  const int64_t band = pc_max(LEAST_BAND, a.rows / MOST_BANDS);
  for (int64_t i = 0; i < a.rows || !i; i += band) {
    const int64_t rows = pc_min(a.rows - i, band);
    const matrix left = transposed(block_of(a, i, 0, rows, a.columns));
    const matrix right = block_of(b, i, 0, rows, b.columns);
    gemm_serial(&(product){left, right, i ? part : out, .alpha = 1, .depth = SUMMED_TERMS},
                scratch);
    for (int64_t row = 0; i && row < out.rows; row++)
      for (int64_t j = 0; j < out.columns; j += REAL_LANES) {
        const vreal sum = load_up_to(element(out, row, j), out.columns - j);
        const vreal more = load_up_to(element(part, row, j), out.columns - j);
        REAL(store)(element(out, row, j), REAL(add)(sum, more));
      }
  }
  return out;
}

static matrix below(matrix m, int64_t row) { return block_of(m, row, 0, m.rows - row, m.columns); }

// Applies the reflectors from `start` to `stop`, in that order, to dense columns.
static void reflect(const householder *h, int64_t start, int64_t stop, matrix columns,
                    void *scratch) {
  const matrix v = below(columns_of(h->v, start, stop), start), c = below(columns, start);
  const matrix dots = dots_of(c, v, scratch);
  const matrix weights = temporary(scratch, 1, c.columns, v.columns);
  multiply(weights, 1, dots, block_of_t(h, start, stop), scratch);
  subtract_product(transposed(c), weights, transposed(v), scratch);
}

void reflect_in_blocks(const householder *h, matrix columns, void *scratch) {
  for (int64_t start = 0; start < h->v.columns; start += h->t.rows)
    reflect(h, start, pc_min(start + h->t.rows, h->v.columns), columns, scratch);
}

static void factor_panel(const householder *h, int64_t start, int64_t stop, void *scratch) {
  if (stop - start <= LEAF_COLUMNS) {
    factor_leaf(h, start, stop);
    return;
  }
  const int64_t half = pc_round_up((stop - start) / 2, LEAF_COLUMNS), middle = start + half;
  factor_panel(h, start, middle, scratch);
  reflect(h, start, middle, columns_of(h->v, middle, stop), scratch);
  factor_panel(h, middle, stop, scratch);
  const matrix v = below(h->v, middle);
  const matrix dots = dots_of(columns_of(v, start, middle), columns_of(v, middle, stop), scratch);
  const matrix weights = temporary(scratch, 1, half, stop - middle);
  multiply(weights, 1, block_of_t(h, start, middle), dots, scratch);
  multiply(block_of(block_of_t(h, start, stop), 0, half, half, stop - middle), -1, weights,
           block_of_t(h, middle, stop), scratch);
}

typedef struct {
  const householder *h;
  matrix outside;      // the matrix that is factored, or Q
  int64_t start, stop; // of the next panel
  int64_t slices;
} factoring;

// Where a slice starts, if they share the columns from `first` on in whole panels.
static int64_t slice_start(const factoring *f, int64_t first, int64_t slice) {
  const int64_t width = f->h->t.rows, columns = f->h->v.columns;
  const int64_t panels = pc_divide_up(columns - first, width);
  return pc_min(first + pc_share(panels, slice, f->slices) * width, columns);
}

static int64_t slices_of(team crew, const householder *h, int64_t columns) {
  const int64_t threads = threads_of(crew), panels = pc_divide_up(columns, h->t.rows);
  return pc_clamp(threads > 1 ? 3 * threads : 1, pc_divide_up(columns, WIDEST_SLICE), panels);
}

static void load_slice(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const factoring *f = context;
  const int64_t start = slice_start(f, 0, index), stop = slice_start(f, 0, index + 1);
  load_scaled(columns_of(f->h->v, start, stop), f->h->scales + start,
              columns_of(f->outside, start, stop));
}

static void take_step(void *context, int64_t index, void *scratch) {
  const factoring *f = context;
  const householder *h = f->h;
  const int64_t start = index ? slice_start(f, f->stop, index - 1) : f->start;
  const int64_t stop = index ? slice_start(f, f->stop, index) : f->stop;
  if (f->start)
    reflect(h, f->start - h->t.rows, f->start, columns_of(h->v, start, stop), scratch);
  if (!index)
    factor_panel(h, start, stop, scratch);
}

householder factor_householder(team crew, matrix a, void *memory) {
  const householder h = householder_in(memory, a.rows, a.columns);
  const int64_t n = a.columns, width = h.t.rows;
  memset(h.t.data, 0, elements_of(width, n) * sizeof(real));
  factoring f = {&h, a, .slices = slices_of(crew, &h, n)};
  run_tasks(crew, f.slices, load_slice, &f);
  for (; f.start < n; f.start = f.stop) {
    f.stop = pc_min(f.start + width, n);
    f.slices = f.start ? slices_of(crew, &h, n - f.stop) : 0;
    run_tasks(crew, 1 + f.slices, take_step, &f);
  }
  return h;
}

// Takes columns of the identity through the panels, last first. A panel's own columns are as yet
// unwritten, and the later ones have zeros in its own rows.
static void write_slice(void *context, int64_t index, void *scratch) {
  const factoring *f = context;
  const householder *h = f->h;
  const int64_t slice = f->slices - 1 - index, width = h->t.rows; // the most work comes first
  const int64_t first = slice_start(f, 0, slice), end = slice_start(f, 0, slice + 1);
  const matrix q = f->outside;
  for (int64_t start = (end - 1) / width * width; start >= 0; start -= width) {
    const int64_t stop = pc_min(start + width, end), later = pc_max(stop, first);
    const matrix v = columns_of(h->v, start, stop), t = block_of_t(h, start, stop);
    if (later < end) {
      const matrix c = columns_of(q, later, end);
      const matrix dots = dots_of(below(v, stop), below(c, stop), scratch);
      const matrix weights = temporary(scratch, 1, t.rows, c.columns);
      multiply(weights, 1, t, dots, scratch);
      subtract_product(below(c, start), below(v, start), weights, scratch);
    }
    if (start >= first) {
      const matrix c = columns_of(q, start, stop), weights = temporary(scratch, 1, t.rows, t.rows);
      multiply(weights, 1, t, transposed(block_of(v, start, 0, t.rows, t.rows)), scratch);
      fill_matrix(block_of(c, 0, 0, start, c.columns), 0);
      multiply(below(c, start), -1, below(v, start), weights, scratch);
      for (int64_t k = start; k < stop; k++)
        *element(q, k, k) += 1;
    }
  }
}

void write_q(team crew, const householder *h, matrix q) {
  if (q.columns <= THIN_COLUMNS) {
    write_thin_q(h, q, (matrix){0});
    return;
  }
  factoring f = {h, q, .slices = slices_of(crew, h, q.columns)};
  run_tasks(crew, f.slices, write_slice, &f);
}

void write_r(const householder *h, matrix r) {
  for (int64_t j = 0; j < r.columns; j++)
    scale_matrix(block_of(h->r, 0, j, j + 1, 1), 1 / h->scales[j]);
  zero_above_diagonal(transposed(h->r));
  copy_matrix(r, h->r);
}
