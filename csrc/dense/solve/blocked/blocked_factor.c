// LU and Cholesky of a whole matrix, a panel of columns at a time. While one thread factors the
// next panel, the others are still eliminating the last one from the rest.
//
// Build: no scheduling
#include "dense/solve/blocked/blocked.h"
#include "simd/real.h"

typedef struct {
  int64_t start, stop;
} span;

typedef struct {
  matrix a;
  matrix source; // where a column still is, until the first panel reaches it
  pivot_list pivots;
  span last, next; // panels
  int64_t slices;  // of the columns after the next panel
  int64_t status;
  real diagonal; // the largest entry there, before Cholesky overwrites it
} factoring;

PC_INLINE int64_t length_of(span s) { return s.stop - s.start; }

PC_INLINE matrix part_of(matrix m, span rows, span columns) {
  return block_of(m, rows.start, columns.start, length_of(rows), length_of(columns));
}

PC_INLINE int64_t middle_of(span s) {
  return s.start + pc_round_up(length_of(s) / 2, NARROW_PANEL / 2);
}

// Cholesky's update of these columns down to row `bottom`. It spills over the diagonal a little.
static void update_lower(const factoring *f, span panel, span columns, int64_t bottom,
                         void *scratch) {
  span rows = {columns.start, bottom};
  if (length_of(columns) > NARROW_PANEL) {
    const int64_t middle = middle_of(columns);
    update_lower(f, panel, (span){columns.start, middle}, columns.stop, scratch);
    update_lower(f, panel, (span){middle, columns.stop}, columns.stop, scratch);
    rows.start = columns.stop;
  }
  if (!length_of(rows))
    return;
  const matrix out = part_of(f->a, rows, columns);
  matrix old = panel.start ? out : part_of(f->source, rows, columns);
  if (old.column_step != out.column_step && old.row_step != out.row_step)
    copy_matrix(out, old), old = out; // a product is slow to add what lies the other way
  gemm_serial(&(product){part_of(f->a, rows, panel), transposed(part_of(f->a, columns, panel)), out,
                         old, .alpha = -1, .beta = 1},
              scratch);
}

static void exchange(const factoring *f, span panel, span columns) {
  exchange_rows(columns_of(f->a, columns.start, columns.stop), f->pivots, panel.start, panel.stop,
                false);
}

// Eliminates a factored panel from later columns.
static void update(const factoring *f, span panel, span columns, void *scratch) {
  if (!f->pivots.data) {
    update_lower(f, panel, columns, f->a.rows, scratch);
    return;
  }
  const span below = {panel.stop, f->a.rows};
  const matrix top = part_of(f->a, panel, columns);
  if (!panel.start)
    copy_matrix(columns_of(f->a, columns.start, columns.stop),
                columns_of(f->source, columns.start, columns.stop));
  exchange(f, panel, columns);
  solve_columns((triangle){part_of(f->a, panel, panel), .unit = true}, top, scratch);
  subtract_product(part_of(f->a, below, columns), part_of(f->a, below, panel), top, scratch);
}

static int64_t factor_panel(const factoring *f, span panel, void *scratch) {
  if (is_narrow(f->a.rows - panel.start, length_of(panel)))
    return factor_narrow(f->a, panel.start ? f->a : f->source, f->pivots, panel.start, panel.stop,
                         scratch);
  const span left = {panel.start, middle_of(panel)}, right = {left.stop, panel.stop};
  int64_t status = factor_panel(f, left, scratch);
  if (status)
    return status;
  update(f, left, right, scratch);
  status = factor_panel(f, right, scratch);
  if (!status && f->pivots.data)
    exchange(f, right, left);
  return status;
}

// Finishes a panel in the parts that no other task touches. LU applies its row exchanges to the
// earlier columns, and Cholesky clears what lies above the diagonal.
static void tidy(const factoring *f, span panel) {
  if (f->pivots.data) {
    exchange(f, panel, (span){0, panel.start});
  } else {
    fill_matrix(part_of(f->a, (span){0, panel.start}, panel), 0);
    zero_above_diagonal(part_of(f->a, panel, panel));
  }
}

static int64_t slice_start(const factoring *f, int64_t slice) {
  const int64_t granules = pc_divide_up(f->a.columns - f->next.stop, NARROW_PANEL);
  return pc_min(f->next.stop + pc_share(granules, slice, f->slices) * NARROW_PANEL, f->a.columns);
}

static void take_step(void *context, int64_t index, void *scratch) {
  factoring *f = context;
  if (index == 0) {
    if (length_of(f->last))
      update(f, f->last, f->next, scratch);
    f->status = factor_panel(f, f->next, scratch);
  } else if (index == 1) {
    tidy(f, f->last);
  } else {
    update(f, f->last, (span){slice_start(f, index - 2), slice_start(f, index - 1)}, scratch);
  }
}

static void finish(void *context, int64_t index, void *scratch) {
  (void)index;
  factoring *f = context;
  tidy(f, f->last);
  f->status = find_lost_pivot(f->a, !f->pivots.data, f->diagonal, scratch);
}

// Wide panels make efficient products, but only one thread factors them.
static int64_t panel_width(int64_t order) { return order <= 128 || order >= 512 ? 128 : 64; }

int64_t factor_matrix(team crew, matrix factors, matrix a, pivot_list pivots) {
  const int64_t order = a.rows, threads = threads_of(crew);
  factoring f = {factors, a, pivots, .diagonal = pivots.data ? 0 : largest_on_diagonal(a)};
  for (; f.last.stop < order && !f.status; f.last = f.next) {
    f.next = (span){f.last.stop, pc_min(f.last.stop + panel_width(order), order)};
    const int64_t rest = order - f.next.stop;
    f.slices = pc_min(pc_divide_up(rest, 2 * NARROW_PANEL), threads > 1 ? 4 * threads : 1);
    run_tasks(crew, length_of(f.last) ? 2 + f.slices : 1, take_step, &f);
  }
  if (!f.status)
    run_tasks(crew, 1, finish, &f);
  return f.status;
}
