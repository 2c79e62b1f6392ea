// Each segment adds its measures to its region's record. They are all integers, so the order does
// not matter. A group first gathers what it can in local memory, or a large region's record would
// be a queue for the whole device.
#include "regions/segments.cl"
#include "sets.cl"

// Those before AREA are maxima, with the left and top inverted. Sums after it take two words.
enum { LEFT, TOP, RIGHT, BOTTOM, AREA, X_SUM, Y_SUM = 7, WHOLE_SUM = 9, FRACTION_SUM = 11 };
enum { MEASURES = 13, EXPONENT = MEASURES, INFINITIES, RECORD_WORDS };
enum { NO_INTENSITY, UINT8, UINT16, INT16, FLOAT32, FLOAT64 }; // kinds of intensity
enum { POSITIVE = 1, NEGATIVE = 2 };                           // infinities; NaN counts as both

// Floats are summed in fixed point, with 62 bits under the largest sum of a region's segment.
enum { LIMB_BITS = 31, NOT_FINITE = 0x7ff };

#define RECORDS TENSOR1(records), long capacity, long kind
#define RECORD_OF(label) (START(uint, records) + ((long)(label) - 1) * RECORD_WORDS)

// Declares x, length and label for the work-item's segments whose regions are listed.
#define FOR_EACH_SEGMENT(word)                                                                     \
  FOR_EACH_BIT(bit, starts_in(word))                                                               \
  for (uint x = column * WORD_BITS + bit, length = lowest_bit((word & ~(word >> 1)) >> bit) + 1,   \
            label = label_of(START(uint, nodes), NODE_AT(x, y));                                   \
       label <= capacity && length; length = 0)

#define RETURN_SUM(type, sum_type)                                                                 \
  {                                                                                                \
    sum_type sum = 0;                                                                              \
    for (uint k = 0; k < length; k++)                                                              \
      sum += ((global const type *)pixels)[k];                                                     \
    return sum;                                                                                    \
  }

INLINE double sum_of(global const char *pixels, long kind, uint length) {
  switch (kind) {
  case UINT8:
    RETURN_SUM(uchar, int)
  case UINT16:
    RETURN_SUM(ushort, int)
  case INT16:
    RETURN_SUM(short, int)
  case FLOAT32:
    RETURN_SUM(float, double)
  case FLOAT64:
    RETURN_SUM(double, double)
  }
  return 0;
}

INLINE uint exponent_of(double x) { return as_ulong(x) >> 52 & NOT_FINITE; }

// The power of two that turns the sums of a region's segments into whole limbs.
INLINE int scale_of(global const uint *record, long kind) {
  return kind >= FLOAT32 ? LIMB_BITS + 1022 - (int)record[EXPONENT] : 0;
}

// For a record in either kind of memory. The carry of each addition is known to its work-item.
#define ADD_WIDE(words, value)                                                                     \
  do {                                                                                             \
    const uint low = (value), carry = low && atomic_add(words, low) > ~low;                        \
    if ((uint)((value) >> 32) + carry)                                                             \
      atomic_add(words + 1, (uint)((value) >> 32) + carry);                                        \
  } while (0)
#define ADD_MEASURES(record, box, area, sums)                                                      \
  do {                                                                                             \
    atomic_max(record + LEFT, box.s0), atomic_max(record + TOP, box.s1);                           \
    atomic_max(record + RIGHT, box.s2), atomic_max(record + BOTTOM, box.s3);                       \
    atomic_add(record + AREA, area);                                                               \
    ADD_WIDE(record + X_SUM, sums.s0);                                                             \
    ADD_WIDE(record + Y_SUM, sums.s1);                                                             \
    ADD_WIDE(record + WHOLE_SUM, sums.s2);                                                         \
    ADD_WIDE(record + FRACTION_SUM, sums.s3);                                                      \
  } while (0)
#define WIDE_AT(record, at) as_long(upsample((record)[at + 1], (record)[at]))

kernel GROUP(ITEMS, 1, 1) void clear_records(RECORDS) {
  if (get_global_id(0) < capacity * RECORD_WORDS)
    START(uint, records)[get_global_id(0)] = 0;
}

kernel GROUP(ITEMS, 1, 1) void find_exponents(SEGMENTS, RECORDS, TENSOR2(intensity)) {
  OWN_PLACE;
  const uint word = y < height ? WORD_AT(column, y) : 0;
  FOR_EACH_SEGMENT(word) {
    global uint *record = RECORD_OF(label);
    const double sum = sum_of(AT2(char, intensity, x, y), kind, length);
    if (!isfinite(sum))
      atomic_or(record + INFINITIES, (sum < 0 ? 0 : POSITIVE) | (sum > 0 ? 0 : NEGATIVE));
    else if (exponent_of(sum) > load_shared(record + EXPONENT))
      atomic_max(record + EXPONENT, exponent_of(sum));
  }
}

kernel GROUP(ITEMS, 1, 1) void add_segments(SEGMENTS, RECORDS, TENSOR2(intensity)) {
  local uint owners[ITEMS], gathered[ITEMS][MEASURES];
  local uint *own = gathered[get_local_id(0)];
  owners[get_local_id(0)] = 0;
  for (int k = 0; k < MEASURES; k++)
    own[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  OWN_PLACE;
  const uint word = y < height ? WORD_AT(column, y) : 0;
  FOR_EACH_SEGMENT(word) {
    global uint *record = RECORD_OF(label);
    const double sum = sum_of(AT2(char, intensity, x, y), kind, length);
    const double scaled = isfinite(sum) ? ldexp(sum, scale_of(record, kind)) : 0;
    const long whole = rint(scaled), fraction = rint((scaled - whole) * (1L << LIMB_BITS));
    const uint4 box = (uint4)(~x, ~y, x + length, y + 1);
    const long4 sums =
        (long4)((long)x * length + length * (length - 1) / 2, (long)y * length, whole, fraction);
    const uint slot = label % ITEMS, owner = atomic_cmpxchg(owners + slot, 0, label);
    if (!owner || owner == label)
      ADD_MEASURES(gathered[slot], box, length, sums);
    else
      ADD_MEASURES(record, box, length, sums);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!own[AREA])
    return;
  global uint *record = RECORD_OF(owners[get_local_id(0)]);
  const uint4 box = (uint4)(own[LEFT], own[TOP], own[RIGHT], own[BOTTOM]);
  const long4 sums = (long4)(WIDE_AT(own, X_SUM), WIDE_AT(own, Y_SUM), WIDE_AT(own, WHOLE_SUM),
                             WIDE_AT(own, FRACTION_SUM));
  ADD_MEASURES(record, box, own[AREA], sums);
}

INLINE double intensity_of(global const uint *record, long kind) {
  const uint signs = record[INFINITIES];
  if (signs)
    return signs == POSITIVE ? INFINITY : signs == NEGATIVE ? -INFINITY : NAN;
  const double fraction = (double)WIDE_AT(record, FRACTION_SUM) / (1L << LIMB_BITS);
  return ldexp(WIDE_AT(record, WHOLE_SUM) + fraction, -scale_of(record, kind));
}

// Spare rows have empty records, and become zeros.
kernel GROUP(ITEMS, 1, 1) void write_regions(RECORDS, TENSOR1(area), TENSOR2(box),
                                             TENSOR2(centroid), TENSOR1(mean)) {
  const long row = get_global_id(0);
  if (row >= capacity)
    return;
  global const uint *record = RECORD_OF(row + 1);
  const double pixels = max(record[AREA], 1u);
  *AT1(long, area, row) = record[AREA];
  for (int axis = 0; axis < 2; axis++) {
    const uint start = record[AREA] ? ~record[LEFT + axis] : 0;
    *AT2(int, box, axis, row) = start;
    *AT2(int, box, 2 + axis, row) = record[RIGHT + axis] - start;
    *AT2(double, centroid, axis, row) = WIDE_AT(record, X_SUM + 2 * axis) / pixels;
  }
  if (kind != NO_INTENSITY)
    *AT1(double, mean, row) = intensity_of(record, kind) / pixels;
}
