// Matrices of a tiny ORDER, each in the registers of a work-item. A group of ITEMS moves its
// matrices through local memory, so that neighbours touch neighbouring addresses.
#include "dense/solver_actions.cl"

#define FACTORS private
#define WORK private
#define TOGETHER 0
#include "dense/solver_pivots.cl"

#define AREA (ORDER * ORDER)
#define PITCH (AREA | 1) // odd, so that work-items use different banks
// Fixed bounds, with conditions inside, unroll whichever loop the compiler takes first.
#define EACH(i) UNROLLED_FOR (int i = 0; i < ORDER; i++)

// Entry e of a group's matrices, in local memory and in a tensor.
#define STAGED(e) staged[(e) / AREA * PITCH + (e) % AREA]
#define STORED(t, e) *AT3(T, t, (e) % ORDER, (e) % AREA / ORDER, first + (e) / AREA)

// Loads go in bursts without conditions, so that they all wait for memory together.
#define BURST (ORDER <= 4 ? AREA : 2 * ORDER)
#define LOAD_MATRICES(t)                                                                           \
  for (uint e = get_local_id(0); e < matrices * AREA; e += BURST * ITEMS) {                        \
    T burst[BURST];                                                                                \
    UNROLLED_FOR (uint k = 0; k < BURST; k++)                                                      \
      burst[k] = STORED(t, min(e + k * ITEMS, matrices * AREA - 1));                               \
    UNROLLED_FOR (uint k = 0; k < BURST; k++) {                                                    \
      if (e + k * ITEMS < matrices * AREA)                                                         \
        STAGED(e + k * ITEMS) = burst[k];                                                          \
    }                                                                                              \
  }

INLINE void exchange_if(bool condition, T *first, T *second) {
  const T a = *first, b = *second;
  *first = condition ? b : a, *second = condition ? a : b;
}

INLINE void factor_lu(T m[ORDER][ORDER], int *rows) {
  EACH(k) {
    T largest = fabs(m[k][k]);
    int pivot = k;
    EACH(i) {
      if (i > k && fabs(m[i][k]) > largest)
        largest = fabs(m[i][k]), pivot = i;
    }
    rows[k] = pivot;
    EACH(i) {
      EACH(j) {
        if (i > k)
          exchange_if(i == pivot, &m[k][j], &m[i][j]);
      }
    }
    EACH(i) {
      if (i > k)
        m[i][k] /= m[k][k];
      EACH(j) {
        if (i > k && j > k)
          m[i][j] = fma(-m[i][k], m[k][j], m[i][j]);
      }
    }
  }
}

// A pivot that is not positive leaves 0 or NaN on the diagonal.
INLINE void factor_cholesky(T m[ORDER][ORDER]) {
  EACH(k) {
    m[k][k] = sqrt(m[k][k]);
    const T scale = 1 / m[k][k]; // of a root, so it cannot overflow
    EACH(i) {
      if (i > k)
        m[i][k] *= scale, m[k][i] = 0;
      EACH(j) {
        if (j > k && j <= i)
          m[i][j] = fma(-m[i][k], m[j][k], m[i][j]);
      }
    }
  }
}

// The rare examination gets a copy, so that the factors can stay in registers. They are read back
// from it, since keeping them meanwhile would leave registers for fewer groups.
INLINE void zero_lost_pivot(T m[ORDER][ORDER], const bool symmetric) {
  bool any_small = false;
  EACH(k) {
    T above = 0;
    EACH(j) {
      if (j < k)
        above = grown(above, symmetric ? m[k][j] : m[j][k], symmetric);
    }
    any_small |= is_small(m[k][k], above, ORDER, symmetric);
  }
  if (!any_small)
    return;
  T copy[AREA], work[4 * ORDER];
  EACH(i) {
    EACH(j) { copy[i * ORDER + j] = m[i][j]; }
  }
  const factored f = {copy, ORDER, ORDER, symmetric, work};
  const int lost = find_lost_pivot(f);
  if (lost)
    copy[lost * ORDER + lost] = 0;
  EACH(i) {
    EACH(j) { m[i][j] = copy[i * ORDER + j]; }
  }
}

INLINE int first_failure(T m[ORDER][ORDER]) {
  int status = 0;
  EACH(k) { status = !status && is_bad_pivot(m[k][k]) ? k + 1 : status; }
  return status;
}

INLINE void permute(T *v, const int *rows, const bool undo) {
  EACH(step) {
    const int k = undo ? ORDER - 1 - step : step;
    EACH(i) { exchange_if(i == rows[k], &v[k], &v[i]); }
  }
}

INLINE void substitute(T m[ORDER][ORDER], T *v, const bool upper, bool unit) {
  EACH(step) {
    const int k = upper ? ORDER - 1 - step : step;
    if (!unit)
      v[k] /= m[k][k];
    EACH(i) {
      if (upper ? i < k : i > k)
        v[i] = fma(-m[i][k], v[k], v[i]);
    }
  }
}

// LU if it EXCHANGES rows, and otherwise Cholesky. x takes the factors.
kernel GROUP(ITEMS, 1, 1) void factor(SYSTEMS) {
  local T staged[ITEMS * PITCH];
  const long first = get_group_id(0) * ITEMS, own = get_global_id(0);
  const uint matrices = min(count - first, (long)ITEMS);
  LOAD_MATRICES(a)
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own < count) {
    local T *entries = staged + get_local_id(0) * PITCH;
    T m[ORDER][ORDER];
    EACH(i) {
      EACH(j) { m[i][j] = entries[i * ORDER + j]; }
    }
    int failure;
    if (EXCHANGES) {
      int rows[ORDER];
      factor_lu(m, rows);
      zero_lost_pivot(m, false);
      failure = actions & CHECK ? first_failure(m) : 0;
      EACH(k) { *AT2(int, pivots, k, own) = failure ? k : rows[k]; }
    } else {
      factor_cholesky(m);
      zero_lost_pivot(m, true);
      failure = first_failure(m);
    }
    if (actions & REPORT)
      *AT1(int, status, own) = failure;
    EACH(i) {
      EACH(j) { entries[i * ORDER + j] = failure ? NAN : m[i][j]; }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
  for (uint e = get_local_id(0); e < matrices * AREA; e += ITEMS)
    STORED(x, e) = STAGED(e);
}

// A work-item takes one right-hand side. `lanes` of them share a matrix, and `chunks` groups do.
kernel GROUP(ITEMS, 1, 1) void solve(SYSTEMS, uint lanes, uint chunks) {
  local T staged[ITEMS * PITCH];
  const uint group = get_group_id(0), item = get_local_id(0), slot = item / lanes;
  const long first = (long)(group / chunks) * (ITEMS / lanes), own = first + slot;
  const long side = (long)(group % chunks) * lanes + item % lanes;
  const uint matrices = min(count - first, (long)(ITEMS / lanes));
  const bool has_side = slot < matrices && side < sides;
  T v[ORDER];
  EACH(i) { v[i] = has_side ? alpha * *AT3(T, b, side, i, own) : 0; }
  LOAD_MATRICES(a)
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slot >= matrices)
    return;

  T m[ORDER][ORDER];
  EACH(i) {
    EACH(j) {
      m[i][j] = staged[slot * PITCH + (j > i && actions & MIRROR ? j * ORDER + i : i * ORDER + j)];
    }
  }
  int rows[ORDER];
  bool wild = false;
  if (actions & FACTOR) {
    factor_lu(m, rows);
    zero_lost_pivot(m, false);
  } else if (actions & (EXCHANGE | UNDO)) {
    EACH(k) {
      rows[k] = read_pivot(AT2(char, pivots, k, own), ORDER, actions);
      wild |= rows[k] < 0;
    }
  }
  const int failure = actions & CHECK ? first_failure(m) : 0;
  if (actions & REPORT && !side)
    *AT1(int, status, own) = failure;
  if (actions & EXCHANGE)
    permute(v, rows, false);
  if (actions & LOWER)
    substitute(m, v, false, actions & UNIT_LOWER);
  if (actions & UPPER)
    substitute(m, v, true, actions & UNIT_UPPER);
  if (actions & UNDO)
    permute(v, rows, true);
  if (has_side) {
    EACH(i) { *AT3(T, x, side, i, own) = failure || wild ? NAN : v[i]; }
  }
}
