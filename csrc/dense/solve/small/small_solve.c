// The solvers across the batch. Each is some row exchanges and forward substitutions.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/small_steps.h"
#include "simd/real.h"

enum { A, B, PIVOTS };
enum { INVERSE = 1, STATUS }; // the outputs of `inv`
enum { SOURCES = 3 };         // its stack besides those of a solver
enum { BAND = 4 };            // rows that are solved together

typedef struct {
  bool upper, transpose, unit;
  bool fetches; // this substitution prefetches the next tile's squares
} triangle;

PC_INLINE const dense_params *params_of(const tile *t) { return t->job->params; }

PC_INLINE void substitute_band(const tile *t, stack a, stack x, triangle part, int64_t top,
                               int rows) {
  const int64_t groups = t->groups;
  for (int64_t j = 0; j < x.columns; j++)
    for (int64_t g = 0; g < groups; g++) {
      for (int i = 0; i < rows && part.fetches && !j; i++)
        fetch_row(t->next_squares, a.rows, g, top + i);
      vreal sums[BAND];
      const line band = column_from(x, g, top, j);
      take_products(sums, rows, band, a, g, top, column_from(x, g, 0, j), top);
      const vreal *corner = entry(a, g, top, top);
      for (int d = 0; d < rows; d++) {
        const vreal *column = corner + d * a.column_step;
        if (!part.unit)
          sums[d] = REAL(div)(sums[d], column[d * a.row_step]);
        for (int i = d + 1; i < rows; i++)
          sums[i] = less_product(sums[i], column[i * a.row_step], sums[d]);
      }
      store_line(band, sums, rows);
    }
}

PC_INLINE stack upside_down(stack s) {
  s.data = entry(s, 0, s.rows - 1, 0), s.row_step = -s.row_step;
  return s;
}

// Solves in place with one triangle of the tile's square.
PC_FUNCTION(substitute, const tile *t, stack x, triangle part) {
  stack a = part.transpose ? turned(t->square) : t->square;
  if (part.upper != part.transpose) // read backwards, an upper triangle is a lower one
    a = turned(upside_down(turned(upside_down(a)))), x = upside_down(x);
  const int head = (a.rows - 1) % BAND + 1;
  if (head == 1)
    substitute_band(t, a, x, part, 0, 1);
  else if (head == 2)
    substitute_band(t, a, x, part, 0, 2);
  else if (head == 3)
    substitute_band(t, a, x, part, 0, 3);
  else
    substitute_band(t, a, x, part, 0, BAND);
  for (int64_t top = head; top < a.rows; top += BAND)
    substitute_band(t, a, x, part, top, BAND);
}

PC_INLINE void permute_short(const tile *t, stack x, bool undo, int rows) {
  for (int64_t step = 0; step < rows; step++) {
    const int64_t k = undo ? rows - 1 - step : step;
    for (int64_t j = 0; j < x.columns; j++)
      for (int64_t g = 0; g < t->groups; g++) {
        const vreal pivots = t->pivots.data[g * rows + k];
        vreal *column = entry(x, g, 0, j), value = column[k * x.row_step];
        for (int i = 0; i < rows; i++)
          exchange(REAL(eq)(pivots, REAL(splat)(i)), &value, column + i * x.row_step);
        column[k * x.row_step] = value;
      }
  }
}

PC_FUNCTION(permute, const tile *t, stack x, bool undo) {
  switch (x.rows) {
  case 1:
    return;
  case 2:
    return permute_short(t, x, undo, 2);
  case 3:
    return permute_short(t, x, undo, 3);
  case 4:
    return permute_short(t, x, undo, 4);
  case 5:
    return permute_short(t, x, undo, 5);
  case 6:
    return permute_short(t, x, undo, 6);
  case 7:
    return permute_short(t, x, undo, 7);
  case 8:
    return permute_short(t, x, undo, 8);
  }
  for (int64_t step = 0; step < x.rows; step++) {
    const int64_t k = undo ? x.rows - 1 - step : step;
    for (int64_t g = 0; g < t->groups; g++)
      exchange_lanes(&x, g, k, *entry(t->pivots, g, k, 0));
  }
}

// Takes the right-hand sides through `solve`, a few at a time.
static void solve_sides(const tile *t, void (*solve)(const tile *, stack)) {
  const int result = t->job->inputs;
  matrix b = part_of(t, B), out = part_of(t, result);
  if (params_of(t)->right && params_of(t)->axes[B] > 1)
    b = transposed(b), out = transposed(out);
  for (int64_t j = 0; j < b.columns && b.rows; j += MOST_SIDES) {
    const stack x = dense_stack(t->sides.data, b.rows, pc_min(b.columns - j, MOST_SIDES));
    load_stack(t, x, B, block_of(b, 0, j, x.rows, x.columns));
    solve(t, x);
    spoil_failures(t, x);
    store_stack(t, x, result, block_of(out, 0, j, x.rows, x.columns));
  }
}

static void apply_lu(const tile *t, stack x) {
  const bool fetches = t->job->inputs > PIVOTS; // or else the factorisation has
  if (params_of(t)->transpose) {
    substitute(t, x, (triangle){.upper = true, .transpose = true, .fetches = fetches});
    substitute(t, x, (triangle){.unit = true, .transpose = true});
    permute(t, x, true);
  } else {
    permute(t, x, false);
    substitute(t, x, (triangle){.unit = true, .fetches = fetches});
    substitute(t, x, (triangle){.upper = true});
  }
}

static void apply_cholesky(const tile *t, stack x) {
  const bool upper = params_of(t)->upper;
  substitute(t, x, (triangle){upper, .transpose = upper, .fetches = true});
  substitute(t, x, (triangle){upper, .transpose = !upper});
}

static void apply_triangle(const tile *t, stack x) {
  const dense_params *params = params_of(t);
  const vreal alpha = REAL(splat)(params->alpha);
  for (int64_t i = 0; params->alpha != 1 && i < t->groups * x.group_step; i++)
    x.data[i] = REAL(mul)(x.data[i], alpha);
  substitute(
      t, x,
      (triangle){params->upper, params->transpose != params->right, params->unit, .fetches = true});
}

static void load_factor(const tile *t) {
  load_stack(t, t->square, A, part_of(t, A));
  check_diagonal(t, params_of(t)->unit ? 0 : t->square.rows);
}

static void solve_tile(const tile *t) {
  if (!t->repeats[A]) {
    load_stack(t, t->square, A, part_of(t, A));
    factor_lu(t);
  }
  solve_sides(t, apply_lu);
  store_positions(t, t->status, t->job->inputs + 1);
}

// Solves for the columns of the identity, a few at a time. Its rows are exchanged as their numbers.
static void inv_tile(const tile *t) {
  const int64_t order = t->square.rows;
  const stack rows = t->stacks[SOURCES];
  load_stack(t, t->square, A, part_of(t, A));
  factor_lu(t);
  for (int64_t g = 0; g < t->groups; g++)
    for (int64_t i = 0; i < order; i++)
      *entry(rows, g, i, 0) = REAL(splat)(i);
  permute(t, rows, false);
  for (int64_t first = 0; first < order; first += MOST_SIDES) {
    const stack x = dense_stack(t->sides.data, order, pc_min(order - first, MOST_SIDES));
    for (int64_t j = 0; j < x.columns; j++) {
      const vreal own = REAL(splat)(first + j);
      for (int64_t i = 0; i < t->groups * order; i++)
        x.data[i * x.columns + j] =
            REAL(select)(REAL(eq)(rows.data[i], own), REAL(splat)(1), VZERO);
    }
    substitute(t, x, (triangle){.unit = true});
    substitute(t, x, (triangle){.upper = true});
    spoil_failures(t, x);
    store_stack(t, x, INVERSE, block_of(part_of(t, INVERSE), 0, first, order, x.columns));
  }
  store_positions(t, t->status, STATUS);
}

static tile_plan inv_plan(const pc_job *job) {
  const int64_t order = matrix_of(job, A, NULL).rows;
  return (tile_plan){{{order, order}, {order, 1}, {order, pc_min(order, MOST_SIDES)}, {order, 1}}};
}

static void prepare_inv(const pc_job *job, pc_needs *needs) {
  needs->scratch = tile_scratch(inv_plan(job));
}

static void solve_lu_tile(const tile *t) {
  if (!t->repeats[A] || !t->repeats[PIVOTS]) {
    load_factor(t);
    load_pivots(t, PIVOTS);
  }
  solve_sides(t, apply_lu);
}

static void solve_cholesky_tile(const tile *t) {
  if (!t->repeats[A])
    load_factor(t);
  solve_sides(t, apply_cholesky);
}

static void solve_triangular_tile(const tile *t) {
  if (!t->repeats[A])
    load_factor(t);
  solve_sides(t, apply_triangle);
}

PC_FUNCTION(solve_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), solve_tiny, solve_tile);
}

PC_FUNCTION(inv_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, inv_plan(job), inv_tiny, inv_tile);
}

PC_FUNCTION(solve_lu_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), solve_lu_tiny, solve_lu_tile);
}

PC_FUNCTION(solve_cholesky_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), solve_cholesky_tiny, solve_cholesky_tile);
}

PC_FUNCTION(solve_triangular_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), solve_triangular_tiny, solve_triangular_tile);
}

PC_KERNELS(DENSE_KERNEL(inv_small, prepare_inv), DENSE_KERNEL(solve_small, prepare_solver),
           DENSE_KERNEL(solve_lu_small, prepare_solver),
           DENSE_KERNEL(solve_cholesky_small, prepare_solver),
           DENSE_KERNEL(solve_triangular_small, prepare_solver));
