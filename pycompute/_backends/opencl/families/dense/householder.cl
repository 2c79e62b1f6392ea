// QR and least squares, with the arithmetic that reflectors.h explains. A team of ITEMS takes a
// column, or a panel of them. It is a whole group, or for short columns one work-item. Each member
// touches only its own rows, so they meet only in `gathered`.

#define IS_DOUBLE (sizeof(T) == 8)
#define LEVEL (IS_DOUBLE ? 256 : 32) // these three are exponents
#define TINY (IS_DOUBLE ? -300 : -40)
#define LIFT (IS_DOUBLE ? 700 : 100)
#define EPSILON ((T)(IS_DOUBLE ? 0x1p-52f : 0x1p-23f))

#define LEADERS (ITEMS < 16 ? ITEMS : 16) // members that each gather the values of some others
#define MEMBER (ITEMS > 1 ? (long)get_local_id(0) : 0)
#define OWN(i, start, stop)                                                                        \
  for (long i = (start) + ((MEMBER - (start)) & (ITEMS - 1)); i < (stop); i += ITEMS)

// Neighbouring teams take the same column of neighbouring matrices.
#define TEAMS long count, long rows, long columns
#define JOIN_TEAM                                                                                  \
  local T shared[ITEMS];                                                                           \
  const long matrix = get_global_id(0) / ITEMS % count, j = get_global_id(0) / ITEMS / count;      \
  if (ITEMS == 1 && j >= columns)                                                                  \
  return

typedef struct {
  global char *data;
  long stride;
} column;

#define COLUMN(t, j) ((column){AT3(char, t, j, 0, matrix), t##_stride_y})
#define AT(c, i) (*(global T *)((c).data + (i) * (c).stride))

// The sum of the members' values, or the largest.
INLINE T gathered(local T *shared, T value, const bool largest) {
#if ITEMS > 1
  const int member = get_local_id(0);
  shared[member] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (member < LEADERS) {
    for (int other = member + LEADERS; other < ITEMS; other += LEADERS)
      value = largest ? fmax(value, shared[other]) : value + shared[other];
    shared[member] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  value = shared[0];
  for (int other = 1; other < LEADERS; other++)
    value = largest ? fmax(value, shared[other]) : value + shared[other];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return value;
}

INLINE T shared_entry(local T *shared, column c, long i) {
  return gathered(shared, (i & (ITEMS - 1)) == MEMBER ? AT(c, i) : 0, false);
}

// Compensated, so that the error does not grow with the length.
INLINE void add_product(T *sum, T *lost, T a, T b) {
  const T term = fma(a, b, *lost), next = *sum + term;
  *lost = term - (next - *sum), *sum = next;
}

INLINE T sum_of_squares(local T *shared, column c, long start, long stop, T lift) {
  T sum = 0, lost = 0;
  OWN(i, start, stop) { add_product(&sum, &lost, AT(c, i) * lift, AT(c, i) * lift); }
  return gathered(shared, sum, false);
}

// Returns the exponent of the scale.
INLINE int copy_scaled(local T *shared, column to, column from, long rows) {
  T largest = 0;
  OWN(i, 0, rows) { largest = fmax(largest, fabs(AT(from, i))); }
  largest = gathered(shared, largest, true);
  const int shift = largest > 0 && isfinite(largest) ? LEVEL - ilogb(largest) : 0;
  OWN(i, 0, rows) { AT(to, i) = isfinite(largest) ? ldexp(AT(from, i), shift) : NAN; }
  return shift;
}

// Reflector k has its 1 in row k, where v holds something else.
INLINE void reflect(local T *shared, column v, T tau, long k, column c, long rows) {
  T sum = 0, lost = 0;
  OWN(i, k, rows) { add_product(&sum, &lost, i == k ? 1 : AT(v, i), AT(c, i)); }
  const T weight = -tau * gathered(shared, sum, false);
  OWN(i, k, rows) { AT(c, i) = fma(i == k ? 1 : AT(v, i), weight, AT(c, i)); }
}

// Leaves beta in row k and v below it. Returns tau.
INLINE T make_reflector(local T *shared, column c, long k, long rows) {
  const T first = shared_entry(shared, c, k), tiny = ldexp((T)1, 2 * TINY);
  const T squares = sum_of_squares(shared, c, k + 1, rows, 1);
  const T lifted = sum_of_squares(shared, c, k + 1, squares < tiny ? rows : 0, ldexp((T)1, LIFT));
  const bool is_done = squares == 0 && lifted == 0, lifts = squares < tiny && first * first < tiny;
  const T lift = lifts ? ldexp((T)1, LIFT) : 1, top = first * lift;
  const T away = copysign(sqrt(fma(top, top, lifts ? lifted : squares)), first), gap = top + away;
  OWN(i, k, is_done ? 0 : rows) { AT(c, i) = i == k ? -away / lift : AT(c, i) * lift / gap; }
  return is_done ? 0 : gap / away;
}

// One step of solving in place with R, whose column k is r.
INLINE void substitute(local T *shared, column r, long k, column x) {
  const T found = shared_entry(shared, x, k) / AT(r, k);
  OWN(i, 0, k + 1) { AT(x, i) = i == k ? found : fma(-AT(r, i), found, AT(x, i)); }
}

// The arguments of a `Factors`.
#define FACTORS TENSOR3(work), TENSOR2(taus), TENSOR2(shifts), TENSOR2(norms)

kernel void load_columns(TEAMS, FACTORS, TENSOR3(a)) {
  JOIN_TEAM;
  const int shift = copy_scaled(shared, COLUMN(work, j), COLUMN(a, j), rows);
  const T squares = sum_of_squares(shared, COLUMN(work, j), 0, rows, 1);
  if (!MEMBER)
    *AT2(int, shifts, j, matrix) = shift, *AT2(T, norms, j, matrix) = sqrt(squares);
}

// One team for each matrix.
kernel void factor_panel(TEAMS, FACTORS, long start, long stop) {
  JOIN_TEAM;
  for (long k = start; k < stop; k++) {
    const T tau = make_reflector(shared, COLUMN(work, k), k, rows);
    if (!MEMBER)
      *AT2(T, taus, k, matrix) = tau;
    for (long later = k + 1; later < stop; later++)
      reflect(shared, COLUMN(work, k), tau, k, COLUMN(work, later), rows);
  }
}

// Applies a panel's reflectors to the columns after it.
kernel void apply_panel(TEAMS, FACTORS, long start, long stop) {
  JOIN_TEAM;
  for (long k = start; k < stop; k++)
    reflect(shared, COLUMN(work, k), *AT2(T, taus, k, matrix), k, COLUMN(work, stop + j), rows);
}

kernel void write_r(TEAMS, FACTORS, TENSOR3(r)) {
  JOIN_TEAM;
  const int shift = *AT2(int, shifts, j, matrix);
  OWN(i, 0, rows) { AT(COLUMN(r, j), i) = i > j ? 0 : ldexp(AT(COLUMN(work, j), i), -shift); }
}

kernel void write_q(TEAMS, FACTORS, TENSOR3(room), TENSOR3(q)) {
  JOIN_TEAM;
  const column c = COLUMN(room, j);
  OWN(i, 0, rows) { AT(c, i) = i == j; }
  for (long k = j; k >= 0; k--)
    reflect(shared, COLUMN(work, k), *AT2(T, taus, k, matrix), k, c, rows);
  OWN(i, 0, rows) { AT(COLUMN(q, j), i) = AT(c, i); }
}

// Finds whether column j depends on those before it.
kernel void examine(TEAMS, FACTORS, TENSOR3(room), TENSOR2(dependent)) {
  JOIN_TEAM;
  const column weights = COLUMN(room, j);
  OWN(i, 0, j + 1) { AT(weights, i) = i == j; }
  for (long k = j; k >= 0; k--)
    substitute(shared, COLUMN(work, k), k, weights);
  OWN(i, 0, j + 1) { AT(weights, i) *= *AT2(T, norms, i, matrix); }
  const T squares = sum_of_squares(shared, weights, 0, j + 1, 1);
  const T noise = (8 + min(rows - j, 256L) / 4) * EPSILON;
  if (!MEMBER)
    *AT2(int, dependent, j, matrix) = !(squares * noise * noise < 1);
}

// One team for each matrix.
kernel void report(TEAMS, TENSOR2(dependent), TENSOR1(status), long order) {
  JOIN_TEAM;
  int first = 0;
  for (long k = order - 1; k >= 0 && !MEMBER; k--)
    first = *AT2(int, dependent, k, matrix) ? k + 1 : first;
  if (!MEMBER)
    *AT1(int, status, matrix) = first;
}

kernel void fit(TEAMS, FACTORS, TENSOR3(b), TENSOR3(room), TENSOR3(x), TENSOR1(status),
                long order) {
  JOIN_TEAM;
  const column c = COLUMN(room, j);
  const int shift = copy_scaled(shared, c, COLUMN(b, j), rows);
  for (long k = 0; k < order; k++)
    reflect(shared, COLUMN(work, k), *AT2(T, taus, k, matrix), k, c, rows);
  for (long k = order - 1; k >= 0; k--)
    substitute(shared, COLUMN(work, k), k, c);
  const bool failed = *AT1(int, status, matrix);
  OWN(i, 0, order) {
    AT(COLUMN(x, j), i) = failed ? NAN : ldexp(AT(c, i), *AT2(int, shifts, i, matrix) - shift);
  }
}
