// Matrices in local memory, each with a team of work-items that share its rows.
#include "dense/solver_actions.cl"

#define FACTORS local
#define WORK private
#define TOGETHER 0
#include "dense/solver_pivots.cl"

#define LARGEST_ORDER 64
#define BURST 16 // loads that wait for memory together

typedef PASTE(T, 4) quad;

// A group has `teams` teams of `members`. Rows are `quads` apart, an odd number to spread the
// banks.
#define TEAMS local quad *squares, local int *exchanges, int quads, int teams, int members

typedef struct {
  local quad *rows;
  local int *pivots;
  int order, quads, size;
  int member; // `order`, which leaves it no rows, for a work-item without a matrix
  long matrix;
  bool works;
} team;

#define ENTRY(t, i, j) ((local T *)(t.rows + (i) * t.quads))[j]
#define OWN(t, i) ROLLED_FOR (int i = t.member; i < t.order; i += t.size)

INLINE team join_team(long group, long count, int order, TEAMS) {
  const int item = get_local_id(0), slot = min(item / members, teams - 1);
  const long matrix = group * teams + slot;
  const bool works = item < teams * members && matrix < count;
  const team t = {squares + slot * order * quads,
                  exchanges + slot * order,
                  order,
                  quads,
                  members,
                  works ? item % members : order,
                  matrix,
                  works};
  return t;
}

// Neighbours read along whichever axis is dense.
INLINE void load_square(team t, global const char *from, long across, long down) {
  const bool turned = abs(across) > abs(down);
  OWN(t, j) {
    global const char *line = from + j * (turned ? down : across);
    local T *to = turned ? &ENTRY(t, j, 0) : &ENTRY(t, 0, j);
    for (int i = 0; i < t.order; i += BURST) {
      T burst[BURST];
      UNROLLED_FOR (int k = 0; k < BURST; k++)
        burst[k] = *(global const T *)(line + min(i + k, t.order - 1) * (turned ? across : down));
      UNROLLED_FOR (int k = 0; k < BURST; k++) {
        if (i + k < t.order)
          to[(i + k) * (turned ? 1 : 4 * t.quads)] = burst[k];
      }
    }
  }
}

INLINE int find_pivot(team t, int k) {
  T largest = fabs(ENTRY(t, k, k));
  int pivot = k;
  for (int i = k + 1; i < t.order; i++) {
    const T size = fabs(ENTRY(t, i, k));
    if (size > largest)
      largest = size, pivot = i;
  }
  return pivot;
}

INLINE void eliminate(team t, int i, int k) {
  local quad *row = t.rows + i * t.quads, *top = t.rows + k * t.quads;
  const int first = k / 4, at = k % 4;
  const quad old = row[first];
  const T ratio = ENTRY(t, i, k) / ENTRY(t, k, k);
  const quad less = fma((quad)(-ratio), top[first], old);
  row[first] = (quad)(at == 0 ? ratio : old.x,
                      at < 1    ? less.y
                      : at == 1 ? ratio
                                : old.y,
                      at < 2    ? less.z
                      : at == 2 ? ratio
                                : old.z,
                      at < 3 ? less.w : ratio);
  for (int q = first + 1; 4 * q < t.order; q++)
    row[q] = fma((quad)(-ratio), top[q], row[q]);
}

// The first `columns` columns, which are the same for the whole group.
INLINE void factor_lu(team t, int columns) {
  for (int k = 0; k < columns; k++) {
    const int pivot = t.member < t.order ? find_pivot(t, k) : k;
    barrier(CLK_LOCAL_MEM_FENCE);
    OWN(t, j) {
      const T top = ENTRY(t, k, j);
      ENTRY(t, k, j) = ENTRY(t, pivot, j), ENTRY(t, pivot, j) = top;
      if (j == k)
        t.pivots[k] = pivot;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    OWN(t, i) {
      if (i > k)
        eliminate(t, i, k);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

INLINE T less_row_products(team t, int i, int k) {
  T sum = ENTRY(t, i, k);
  for (int q = 0; q < k / 4; q++) {
    const quad u = t.rows[i * t.quads + q], v = t.rows[k * t.quads + q];
    sum = fma(-u.w, v.w, fma(-u.z, v.z, fma(-u.y, v.y, fma(-u.x, v.x, sum))));
  }
  for (int d = k & ~3; d < k; d++)
    sum = fma(-ENTRY(t, i, d), ENTRY(t, k, d), sum);
  return sum;
}

INLINE int first_failure(team t) {
  int status = 0;
  for (int k = t.order - 1; k >= 0 && t.works; k--)
    status = is_bad_pivot(ENTRY(t, k, k)) ? k + 1 : status;
  return status;
}

// The members look for a small or bad pivot together, and the first makes the rare examination. The
// group's `any_doubt` starts at 0.
INLINE void zero_lost_pivot(team t, bool wanted, const bool symmetric, local int *any_doubt) {
  T work[4 * LARGEST_ORDER];
  const factored f = {(local T *)t.rows, 4 * t.quads, t.order, symmetric, work};
  OWN(t, k) {
    const T pivot = ENTRY(t, k, k);
    if (wanted && (is_bad_pivot(pivot) || is_small(pivot, above_pivot(f, k), t.order, symmetric)))
      atomic_or(any_doubt, 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int lost = *any_doubt && t.order && !t.member ? find_lost_pivot(f) : 0;
  if (lost)
    ENTRY(t, lost, lost) = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store_factors(team t, global char *to, long across, long down, int failure,
                          int actions) {
  const bool turned = abs(across) > abs(down);
  OWN(t, own) {
    for (int other = 0; other < t.order; other++) {
      const int i = turned ? own : other, j = turned ? other : own;
      const T value = actions & CLEAR_UPPER && j > i ? 0 : ENTRY(t, i, j);
      *(global T *)(to + i * down + j * across) = failure ? NAN : value;
    }
  }
}

// x takes the factors.
kernel void lu(SYSTEMS, TEAMS) {
  local int any_doubt;
  if (!get_local_id(0))
    any_doubt = 0;
  const team t =
      join_team(get_group_id(0), count, order, squares, exchanges, quads, teams, members);
  load_square(t, AT3(char, a, 0, 0, t.matrix), a_stride_x, a_stride_y);
  barrier(CLK_LOCAL_MEM_FENCE);
  factor_lu(t, order);
  zero_lost_pivot(t, true, false, &any_doubt);
  const int failure = actions & CHECK && any_doubt ? first_failure(t) : 0;
  store_factors(t, AT3(char, x, 0, 0, t.matrix), x_stride_x, x_stride_y, failure, actions);
  OWN(t, k) { *AT2(int, pivots, k, t.matrix) = failure ? k : t.pivots[k]; }
  if (actions & REPORT && t.works && !t.member)
    *AT1(int, status, t.matrix) = failure;
}

// A pivot that is not positive leaves 0 or NaN on the diagonal.
kernel void cholesky(SYSTEMS, TEAMS) {
  local int any_doubt;
  if (!get_local_id(0))
    any_doubt = 0;
  const team t =
      join_team(get_group_id(0), count, order, squares, exchanges, quads, teams, members);
  load_square(t, AT3(char, a, 0, 0, t.matrix), a_stride_x, a_stride_y);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < order; k++) {
    OWN(t, i) {
      if (i >= k)
        ENTRY(t, i, k) = less_row_products(t, i, k);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    OWN(t, i) {
      if (i > k)
        ENTRY(t, i, k) /= sqrt(ENTRY(t, k, k));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  OWN(t, k) { ENTRY(t, k, k) = sqrt(ENTRY(t, k, k)); }
  barrier(CLK_LOCAL_MEM_FENCE);
  zero_lost_pivot(t, actions & CHECK, true, &any_doubt);
  const int failure = actions & CHECK && any_doubt ? first_failure(t) : 0;
  store_factors(t, AT3(char, x, 0, 0, t.matrix), x_stride_x, x_stride_y, failure, actions);
  if (actions & REPORT && t.works && !t.member)
    *AT1(int, status, t.matrix) = failure;
}

// One right-hand side in local memory, and the rows of it that a work-item looks after.
typedef struct {
  local T *values;
  int pitch, first, step;
} column;

#define VALUE(v, i) v.values[(i) * v.pitch]
#define OWN_VALUES(t, v, i) for (int i = v.first; i < t.order; i += v.step)

// All who need an unknown divide for it, which saves a barrier in each step.
INLINE void substitute(team t, column v, int unknowns, bool upper, bool unit, bool mirror) {
  for (int step = 0; step < unknowns; step++) {
    const int k = upper ? t.order - 1 - step : step;
    if (v.first < t.order) {
      const T known = unit ? VALUE(v, k) : VALUE(v, k) / ENTRY(t, k, k);
      OWN_VALUES(t, v, i) {
        if (upper ? i < k : i > k)
          VALUE(v, i) = fma(mirror ? -ENTRY(t, k, i) : -ENTRY(t, i, k), known, VALUE(v, i));
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  OWN_VALUES(t, v, i) {
    if (unknowns && !unit)
      VALUE(v, i) /= ENTRY(t, i, i);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE int source_of(team t, int row) {
  for (int k = t.order - 1; k >= 0; k--)
    row = exchanged(row, k, t.pivots[k]);
  return row;
}

// A team takes `lanes` right-hand sides, and `chunks` teams share a matrix.
kernel void solve(SYSTEMS, TEAMS, local T *unknowns, uint lanes, uint chunks) {
  local int any_doubt;
  if (!get_local_id(0))
    any_doubt = 0;
  const uint group = get_group_id(0), lane = get_local_id(0) % lanes;
  const team t = join_team(group / chunks, count, order, squares, exchanges, quads, teams, members);
  const long side = (long)(group % chunks) * lanes + lane;
  const column v = {unknowns + (t.pivots - exchanges) * lanes + lane, lanes,
                    t.works && side < sides ? t.member / lanes : order, members / lanes};
  load_square(t, AT3(char, a, 0, 0, t.matrix), a_stride_x, a_stride_y);
  const bool reads_pivots = actions & (EXCHANGE | UNDO) && !(actions & FACTOR);
  OWN(t, k) {
    if (reads_pivots)
      t.pivots[k] = read_pivot(AT2(char, pivots, k, t.matrix), order, actions);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  factor_lu(t, actions & FACTOR ? order : 0);
  zero_lost_pivot(t, actions & FACTOR, false, &any_doubt);
  OWN_VALUES(t, v, i) {
    VALUE(v, i) = alpha * *AT3(T, b, side, actions & EXCHANGE ? source_of(t, i) : i, t.matrix);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); // x may be b
  substitute(t, v, actions & LOWER ? order : 0, false, actions & UNIT_LOWER, false);
  substitute(t, v, actions & UPPER ? order : 0, true, actions & UNIT_UPPER, actions & MIRROR);

  int failure = actions & CHECK ? first_failure(t) : 0;
  for (int k = 0; k < order && reads_pivots && t.works; k++)
    failure = t.pivots[k] < 0 ? k + 1 : failure;
  OWN_VALUES(t, v, i) {
    *AT3(T, x, side, actions & UNDO ? source_of(t, i) : i, t.matrix) = failure ? NAN : VALUE(v, i);
  }
  if (actions & REPORT && t.works && !t.member && !side)
    *AT1(int, status, t.matrix) = failure;
}
