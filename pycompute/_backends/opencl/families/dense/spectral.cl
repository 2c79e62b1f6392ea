// `eigh` and `svd` of squares of an ORDER, by Jacobi's rotations from both sides, as in
// csrc/dense/spectral/small_jacobi.h. A work-item takes a small matrix ALONE, in its registers.
// Otherwise a group shares each matrix, IN_LOCAL memory if it fits.

#if ALONE
#define SPACE private
#define PITCH ORDER
#define SHARED(i, count) UNROLLED_FOR (int i = 0; i < (count); i++)
#define EACH(i) UNROLLED_FOR (int i = 0; i < ORDER; i++)
#define MEET()
#else
#if IN_LOCAL
#define SPACE local
#else
#define SPACE global
#endif
#define PITCH (ORDER | 1) // odd, so that a column uses every bank
#define SHARED(i, count) for (int i = get_local_id(0); i < (count); i += ITEMS)
#define EACH(i) ROLLED_FOR (int i = 0; i < ORDER; i++)
#define MEET() barrier(CLK_LOCAL_MEM_FENCE | (IN_LOCAL ? 0 : CLK_GLOBAL_MEM_FENCE))
#endif

#define AREA (ORDER * PITCH)
#define SQUARES (SYMMETRIC ? 2 : 3)
#define MOST_PAIRS (ORDER / 2)
#define EPSILON (sizeof(T) == 4 ? 0x1p-23f : 0x1p-52f)
#define SMALLEST_NORMAL ldexp((T)1, sizeof(T) == 4 ? -126 : -1022)

enum { MOST_SWEEPS = 40 };
enum { SUCCEEDED, NOT_FINITE, NOT_CONVERGED };

typedef struct {
  T sine, half_tangent;
} rotation;

typedef struct {
  rotation left, right;
  T first, second;
} block_step;

// tan(atan(y / x) / 2), or 0 for a negligible y.
INLINE T tangent_of_half(T x, T y, T negligible) {
  const T radius = sqrt(fma(y, y, x * x));
  return fabs(y) > negligible ? y / (x < 0 ? x - radius : x + radius) : 0;
}

// Two entries of the diagonal cannot record a smaller change. In a large cluster of values,
// rotating for less would go on for many sweeps, and only gather rounding errors.
INLINE T noise_between(T a, T d) { return EPSILON * fmin(fabs(a), fabs(d)); }

INLINE block_step step_for(T a, T b, T c, T d, T negligible) {
  negligible += noise_between(a, d);
  const T skew = (c - b) / 2, even = (c + b) / 2;
  const T s = SYMMETRIC ? 0 : tangent_of_half((a + d) / 2, skew, negligible);
  const T t = tangent_of_half((a - d) / 2, even, negligible);
  const T length = sqrt(fma(s, s, (T)1) * fma(t, t, (T)1)), gain = SYMMETRIC ? 0 : s * skew;
  block_step step;
  step.right.sine = (t - s) / length;
  step.right.half_tangent = (t - s) / (length + fma(s, t, (T)1));
  step.left.sine = SYMMETRIC ? step.right.sine : (t + s) / length;
  step.left.half_tangent =
      SYMMETRIC ? step.right.half_tangent : (t + s) / (length + fma(-s, t, (T)1));
  step.first = a + fma(t, even, gain), step.second = d + fma(-t, even, gain);
  return step;
}

INLINE void rotate_pair(SPACE T *x, SPACE T *y, rotation r) {
  const T a = *x, b = *y;
  *x = fma(r.sine, fma(-r.half_tangent, a, b), a);
  *y = fma(-r.sine, fma(r.half_tangent, b, a), b);
}

// A round has the pairs whose sum is its number, modulo the order. They share no row.
INLINE bool has_pair(int round, int index) { return index < (ORDER - 1 + round % 2) / 2; }

INLINE int2 pair_at(int round, int index) {
  const int down = ((round + 1) / 2 - 1 - index + ORDER) % ORDER;
  const int up = (round / 2 + 1 + index) % ORDER;
  return (int2)(down < up ? down : up, down < up ? up : down);
}

// The largest magnitude of the matrix, where NaN counts as infinity; or of what is `off` its
// diagonal, beyond the noise.
#define FIND_LARGEST(result, off)                                                                  \
  SHARED(i, ORDER) {                                                                               \
    T size = 0;                                                                                    \
    EACH(j) {                                                                                      \
      const T entry = m[i * PITCH + j];                                                            \
      if (!off)                                                                                    \
        size = isnan(entry) ? INFINITY : fmax(size, fabs(entry));                                  \
      else if (i != j)                                                                             \
        size = fmax(size, fabs(entry) - noise_between(m[i * PITCH + i], m[j * PITCH + j]));        \
    }                                                                                              \
    sizes[i] = size;                                                                               \
  }                                                                                                \
  MEET();                                                                                          \
  result = 0;                                                                                      \
  EACH(i) { result = fmax(result, sizes[i]); }                                                     \
  MEET();

// `u` and `vh` both take vectors in rows, and `eigh` has no `u`.
kernel GROUP(ITEMS, 1, 1) void decompose(TENSOR3(a), TENSOR3(u), TENSOR2(values), TENSOR3(vh),
                                         TENSOR1(status), TENSOR2(work), long count) {
#if ALONE
  T m[SQUARES * AREA], sizes[ORDER];
  block_step steps[MOST_PAIRS + 1];
  const long own = get_global_id(0);
  if (own >= count)
    return;
#else
#if IN_LOCAL
  local T m[SQUARES * AREA];
#else
  global T *m = ROW(T, work, get_group_id(0));
#endif
  local T sizes[ORDER];
  local block_step steps[MOST_PAIRS + 1];
  const long own = get_group_id(0);
#endif
  SPACE T *right = m + AREA, *left = m + (SQUARES - 1) * AREA;

  SHARED(e, ORDER * ORDER) {
    const int i = e / ORDER, j = e % ORDER;
    m[i * PITCH + j] = SYMMETRIC && j > i ? *AT3(T, a, i, j, own) : *AT3(T, a, j, i, own);
    left[i * PITCH + j] = right[i * PITCH + j] = i == j;
  }
  MEET();
  T largest;
  FIND_LARGEST(largest, false)
  const bool is_finite = isfinite(largest);
  const T unit = ldexp((T)1, ilogb(clamp(largest, SMALLEST_NORMAL, 1 / SMALLEST_NORMAL)));
  const T factor = ldexp((T)1, -ilogb(unit));
  const T negligible = largest * factor * (EPSILON / 2 / ORDER);
  SHARED(e, ORDER * ORDER) { m[e / ORDER * PITCH + e % ORDER] *= factor; }
  MEET();

  T rest;
  FIND_LARGEST(rest, true)
  ROLLED_FOR (int sweep = 0; sweep < MOST_SWEEPS && rest > negligible; sweep++) {
    EACH(before) {
      const int round = before + 1;
      SHARED(i, MOST_PAIRS) {
        const int p = pair_at(round, i).x, q = pair_at(round, i).y;
        if (has_pair(round, i))
          steps[i] = step_for(m[p * PITCH + p], m[p * PITCH + q], m[q * PITCH + p],
                              m[q * PITCH + q], negligible);
      }
      MEET();
      SHARED(e, MOST_PAIRS * ORDER) {
        const int i = e / ORDER, k = e % ORDER, p = pair_at(round, i).x, q = pair_at(round, i).y;
        if (has_pair(round, i)) {
          rotate_pair(m + p * PITCH + k, m + q * PITCH + k, steps[i].left);
          rotate_pair(right + p * PITCH + k, right + q * PITCH + k, steps[i].right);
          if (!SYMMETRIC)
            rotate_pair(left + p * PITCH + k, left + q * PITCH + k, steps[i].left);
        }
      }
      MEET();
      SHARED(e, MOST_PAIRS * ORDER) {
        const int i = e / ORDER, k = e % ORDER, p = pair_at(round, i).x, q = pair_at(round, i).y;
        if (has_pair(round, i) && (k == p || k == q)) {
          m[k * PITCH + p] = k == p ? steps[i].first : 0;
          m[k * PITCH + q] = k == q ? steps[i].second : 0;
        } else if (has_pair(round, i)) {
          rotate_pair(m + k * PITCH + p, m + k * PITCH + q, steps[i].right);
        }
      }
      MEET();
    }
    FIND_LARGEST(rest, true)
  }

  FIND_LARGEST(largest, false)
  const int failure = !is_finite || !isfinite(largest * unit) ? NOT_FINITE
                      : rest > negligible                     ? NOT_CONVERGED
                                                              : SUCCEEDED;
  SHARED(k, ORDER) {
    const T value = m[k * PITCH + k], key = SYMMETRIC ? value : -fabs(value);
    int rank = 0;
    T leading = 0;
    EACH(j) {
      const T other = SYMMETRIC ? m[j * PITCH + j] : -fabs(m[j * PITCH + j]);
      rank += j < k ? other <= key : other < key;
      leading = fabs(right[k * PITCH + j]) > fabs(leading) ? right[k * PITCH + j] : leading;
    }
    rank = failure ? k : rank;
    const T sign = failure ? NAN : leading < 0 ? -1 : 1;
    *AT2(T, values, rank, own) = failure ? NAN : (SYMMETRIC ? value : -key) * unit + 0;
    EACH(j) {
      *AT3(T, vh, j, rank, own) = sign * right[k * PITCH + j] + 0;
      if (!SYMMETRIC)
        *AT3(T, u, j, rank, own) = (value < 0 ? -sign : sign) * left[k * PITCH + j] + 0;
    }
    if (k == 0)
      *AT1(int, status, own) = failure;
  }
}

// A matrix without rows still gets a status.
kernel void succeed(TENSOR1(status), long count) {
  if (get_global_id(0) < count)
    *AT1(int, status, get_global_id(0)) = SUCCEEDED;
}
