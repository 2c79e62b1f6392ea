// x[mask], for dense arrays. `mask_starts` cuts the mask into parts and counts what comes before
// each. With that, the result can be allocated, and `compress` fills its parts in any order.
// `locate_true` likewise gives the indices of the elements.
// Build: 32-byte vectors
#include "indexing/entries.h"
#include "simd/mask_bits.h"
#include "simd/tables.h"

enum { SOURCE, MASK, STARTS };
enum {
  OVERREAD = 16,   // elements after a block that its shuffles may load
  SPARSE_BITS = 3, // a block with no more set bits is quicker one element at a time
};

// For each byte of a mask: the positions of its set bits in a byte each, and their count.
#define BELOW(bits, k) __builtin_popcount((bits) & ((1 << k) - 1))
#define POSITION(bits, k) (uint64_t)((bits) >> k & 1) * k << 8 * BELOW(bits, k)
#define POSITIONS_OF(b)                                                                            \
  (POSITION(b, 1) | POSITION(b, 2) | POSITION(b, 3) | POSITION(b, 4) | POSITION(b, 5) |            \
   POSITION(b, 6) | POSITION(b, 7))
static const uint64_t POSITIONS[256 + 1] = {TABLE_OF_256(POSITIONS_OF, 0)}; // loads take two
static const uint8_t COUNTS[256] = {TABLE_OF_256(__builtin_popcount, 0)};

static int64_t count_parts(const pc_view *starts) { return starts->shape[0] - 1; }

static int64_t part_start(const pc_view *mask, int64_t part, int64_t parts) {
  const int64_t size = pc_size(mask);
  return pc_min(pc_share(pc_divide_up(size, MASK_BYTES), part, parts) * MASK_BYTES, size);
}

PC_FUNCTION(count_part, void *context, int64_t part, void *scratch) {
  (void)scratch;
  const pc_job *job = context;
  const pc_view *mask = job->in[0];
  const int64_t parts = count_parts(job->out[0]), stop = part_start(mask, part + 1, parts);
  int64_t at = part_start(mask, part, parts), count = 0;
  while (stop - at >= MASK_BYTES) {
    vint counts = v_zero();
    const int64_t end = at + pc_min((stop - at) & -MASK_BYTES, 252 * VECTOR_BYTES);
#pragma GCC unroll 4
    for (; at < end; at += VECTOR_BYTES)
      counts = u8_add(counts, u8_min(v_load(mask->data + at), u8_splat(1)));
    int32_t lanes[I32_LANES];
    v_store(lanes, i16_sum_pairs(u8_sum_pairs(counts)));
    for (int k = 0; k < I32_LANES; k++)
      count += lanes[k];
  }
  for (; at < stop; at++)
    count += mask->data[at] != 0;
  ((int64_t *)job->out[0]->data)[part + 1] = count;
}

static void mask_starts(const pc_job *job, const pc_window *window) {
  (void)window;
  int64_t *starts = (int64_t *)job->out[0]->data;
  pc_fork(job, count_parts(job->out[0]), count_part, (void *)job);
  starts[0] = 0;
  for (int64_t part = 0; part < count_parts(job->out[0]); part++)
    starts[part + 1] += starts[part];
}

// A bit for each of up to MASK_BYTES elements.
PC_INLINE uint64_t bits_of(const char *mask, int64_t count) {
  char rest[MASK_BYTES];
  if (count < MASK_BYTES)
    mask = memcpy(memset(rest, 0, MASK_BYTES), mask, count);
  vint is_false[MASK_VECTORS];
  for (int k = 0; k < MASK_VECTORS; k++)
    is_false[k] = u8_eq(v_load(mask + k * VECTOR_BYTES), v_zero());
  return ~mask_bits(is_false);
}

PC_INLINE int shuffled_elements(int size) {
  return size < 4 ? pc_min(16 / size, 8) : VECTOR_BYTES / size;
}

// Stores the chosen elements of one shuffle, and perhaps others after them.
PC_INLINE void shuffle_chosen(char *out, const char *x, unsigned bits, int size) {
#if defined(PC_AVX2)
  if (size >= 4) {
    static const uint8_t DOUBLED[] = {0x00, 0x03, 0x0C, 0x0F, 0x30, 0x33, 0x3C, 0x3F,
                                      0xC0, 0xC3, 0xCC, 0xCF, 0xF0, 0xF3, 0xFC, 0xFF};
    const vint order = i32_load_u8(POSITIONS + (size == 8 ? DOUBLED[bits] : bits));
    return v_store(out, _mm256_permutevar8x32_epi32(v_load(x), order));
  }
#endif
  static const uint8_t BYTES[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const int shift = __builtin_ctz(size);
  const vint element = v_and(u16_shr(v_load_block(BYTES), shift), u8_splat(15 >> shift));
  vint order = v_load_block(POSITIONS + bits);
  if (size > 1)
    order = v_or(i16_shl(u8_lookup(order, element), shift),
                 v_and(v_load_block(BYTES), u8_splat(size - 1)));
  v_store_block(out, u8_lookup(v_load_block(x), order));
}

PC_INLINE bool has_more_bits(uint64_t bits, int count) {
  for (int k = 0; k < count; k++)
    bits &= bits - 1;
  return bits;
}

// `end` holds even if another thread has changed the mask since it was counted.
PC_INLINE void compress_run(char *out, const char *end, const char *x, const char *mask,
                            int64_t count, int64_t size, bool can_shuffle) {
  for (; count > 0; count -= MASK_BYTES, mask += MASK_BYTES) {
    uint64_t bits = bits_of(mask, count);
    const bool has_room =
        count >= MASK_BYTES + OVERREAD && end - out >= (MASK_BYTES + OVERREAD) * size;
    if (has_room && !~bits) {
      for (int64_t at = 0; at < MASK_BYTES * size; at += VECTOR_BYTES)
        v_store(out + at, v_load(x + at));
      out += MASK_BYTES * size;
    } else if (can_shuffle && has_room && has_more_bits(bits, SPARSE_BITS)) {
      const int step = shuffled_elements(size);
#pragma GCC unroll 8
      for (int first = 0; first < MASK_BYTES; first += step, bits >>= step) {
        const unsigned chosen = bits & ((1 << step) - 1);
        shuffle_chosen(out, x + first * size, chosen, size);
        out += COUNTS[chosen] * size;
      }
    } else {
      for (; bits && out < end; bits &= bits - 1, out += size)
        if (size <= LONGEST_SHORT_ENTRY)
          copy_short(out, x + __builtin_ctzll(bits) * size, size);
        else
          memcpy(out, x + __builtin_ctzll(bits) * size, size);
    }
    x += pc_min(count, MASK_BYTES) * size;
  }
}

PC_FUNCTION(compress_parts, const pc_job *job, int64_t first_part, int64_t stop_part) {
  const pc_view *mask = job->in[MASK];
  const int64_t *starts = (const int64_t *)job->in[STARTS]->data;
  const int64_t parts = count_parts(job->in[STARTS]), first = part_start(mask, first_part, parts);
  const int64_t count = part_start(mask, stop_part, parts) - first;
  const int64_t size = pc_size(job->in[SOURCE]) / pc_size(mask) * job->in[SOURCE]->itemsize;
  char *out = job->out[0]->data + starts[first_part] * size;
  const char *end = job->out[0]->data + starts[stop_part] * size;
  const char *x = job->in[SOURCE]->data + first * size, *flags = mask->data + first;
  switch (size) {
  case 1:
    return compress_run(out, end, x, flags, count, 1, true);
  case 2:
    return compress_run(out, end, x, flags, count, 2, true);
  case 4:
    return compress_run(out, end, x, flags, count, 4, true);
  case 8:
    return compress_run(out, end, x, flags, count, 8, true);
  default:
    return compress_run(out, end, x, flags, count, size, false);
  }
}

static void compress_part(void *context, int64_t part, void *scratch) {
  (void)scratch;
  compress_parts(context, part, part + 1);
}

static void compress(const pc_job *job, const pc_window *window) {
  (void)window;
  if (job->threads > 1)
    pc_fork(job, count_parts(job->in[STARTS]), compress_part, (void *)job);
  else
    compress_parts(job, 0, count_parts(job->in[STARTS]));
}

// Moves an index on by a number of elements.
PC_INLINE void advance(int64_t *index, const pc_view *mask, int64_t elements) {
  int axis = mask->ndim - 1;
  for (index[axis] += elements; axis && index[axis] >= mask->shape[axis]; axis--) {
    index[axis - 1] += index[axis] / mask->shape[axis];
    index[axis] %= mask->shape[axis];
  }
}

// Its inputs are a mask and its starts. The output has a row of indices for each axis.
PC_FUNCTION(locate_part, void *context, int64_t part, void *scratch) {
  (void)scratch;
  const pc_job *job = context;
  const pc_view *mask = job->in[0];
  const int64_t *starts = (const int64_t *)job->in[1]->data, parts = count_parts(job->in[1]);
  const int64_t stop = part_start(mask, part + 1, parts), total = job->out[0]->shape[1];
  int64_t *out = (int64_t *)job->out[0]->data, index[PC_MAX_DIMS] = {0};
  int64_t found = starts[part], last = 0;
  for (int64_t at = part_start(mask, part, parts); at < stop; at += MASK_BYTES)
    for (uint64_t bits = bits_of(mask->data + at, stop - at); bits && found < starts[part + 1];
         bits &= bits - 1, found++) {
      advance(index, mask, at + __builtin_ctzll(bits) - last);
      last = at + __builtin_ctzll(bits);
      for (int axis = 0; axis < mask->ndim; axis++)
        out[axis * total + found] = index[axis];
    }
}

static void locate_true(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, count_parts(job->in[1]), locate_part, (void *)job);
}

PC_KERNELS({"mask_starts", mask_starts}, {"compress", compress}, {"locate_true", locate_true});
