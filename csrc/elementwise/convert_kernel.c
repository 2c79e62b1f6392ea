// The convert operation: `convert_row`, or a short cut with the same results, to or from bytes.
//
// Build: VBMI and VNNI
#include <math.h>

#include "elementwise/snap.h"

#if defined(PC_AVX512) || defined(PC_NEON)
enum { TRANSLATES_QUICKLY = true };
#else
enum { TRANSLATES_QUICKLY = false };
#endif

MAP_ROW(translate_u8) {
  _Alignas(PC_ALIGNMENT) char table[256]; // which no store can change
  memcpy(table, row->table, sizeof table);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES)
    map_store(&at, 0, u8_translate(table, v_load(at.in[0])));
}

// Bytes have so few values that it pays to convert each one once.
static void run_by_table(const pc_job *job, const pc_window *window) {
  double values[256];
  char table[256];
  for (int value = 0; value < 256; value++)
    values[value] = value;
  convert_row(&(map_row){{(char *)values}, {-1}, table, table + 256, job->params, PC_F64, PC_U8});
  map_as(job, window, &(map_variant){translate_u8, PC_U8, PC_U8, .table = table});
}

MAP_ROW(snap_from_u8) {
  const snapper by = make_snapper(row->params);
  MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES) {
    const vint x = v_load(at.in[0]);
    map_store(&at, 0, u8_pack_i16(snap_u16(&by, u8_widen0(x)), snap_u16(&by, u8_widen1(x))));
  }
}

PC_INLINE void snap_from_16(const map_row *row, vint word(const snapper *, vint)) {
  const snapper by = make_snapper(row->params);
  MAP_STEPS (at, 2 * VECTOR_BYTES, VECTOR_BYTES)
    map_store(&at, 0,
              u8_from_i16(word(&by, v_load(at.in[0])), word(&by, v_load(at.in[0] + VECTOR_BYTES))));
}

MAP_ROW(snap_from_u16) { snap_from_16(row, snap_u16); }
MAP_ROW(snap_from_i16) { snap_from_16(row, snap_i16); }

// No bits are set for a whole number. Some are for any other finite one, and for NaN.
PC_INLINE vint fraction_bits(vf32 x) {
#if defined(PC_AVX512)
  return f32_bits(X86(reduce_ps)(x, _MM_FROUND_NO_EXC));
#else
  return f32_bits(f32_sub(x, f32_round(x)));
#endif
}

// Floats that were once integers keep landing on ties, which `convert_row` must settle in float64.
MAP_ROW(snap_from_f32) {
  enum { DETOUR = 256 * MAP_BLOCK }; // after a fraction, more are likely
  const snapper by = make_snapper(row->params);
  for (map_row at = map_start(row); at.out < at.end;) {
    vint rounded[4], unfit = v_zero();
    for (int k = 0; k < 4; k++) {
      const vf32 x = map_load_f32(&at, 0, k);
      const vint lifted = f32_bits(f32_fma(x, by.scale, by.lifted_offset));
      unfit = v_or(unfit, fraction_bits(x));
      // The second sum is exact, and the minimum keeps large results from overflowing.
      const vf32 limited = f32_from_bits(i32_min(lifted, f32_bits(f32_splat(2 * SNAP_LIFT))));
      rounded[k] = i32_round_f32(f32_fma(limited, f32_splat(1), f32_splat(-SNAP_LIFT)));
    }
    if (__builtin_expect(v_any(unfit), 0)) {
      const int count = pc_min(at.end - at.out, DETOUR);
      convert_row(&(map_row){
          {at.in[0]}, {at.moves[0]}, at.out, at.out + count, row->params, PC_F32, PC_U8});
      map_advance(&at, 4 * count, count);
      continue;
    }
    map_store(&at, 0, u8_from_i32(rounded[0], rounded[1], rounded[2], rounded[3]));
    map_advance(&at, 4 * VECTOR_BYTES, VECTOR_BYTES);
  }
}

// Each number as a head, on a grid so coarse that x * head + head is exact for bytes, and a tail.
typedef struct {
  float scale[2], offset[2];
} split_numbers;

static split_numbers split(const map_params *params) {
  int exponent;
  frexp(255 * fabs(params->scale) + fabs(params->offset), &exponent);
  const double grid = ldexp(1, exponent - 23);
  const double scale = nearbyint(params->scale / grid) * grid;
  const double offset = nearbyint(params->offset / grid) * grid;
  return (split_numbers){{scale, params->scale - scale}, {offset, params->offset - offset}};
}

MAP_ROW(split_from_u8) {
  const split_numbers *numbers = row->table;
  const vf32 scale[] = {f32_splat(numbers->scale[0]), f32_splat(numbers->scale[1])};
  const vf32 offset[] = {f32_splat(numbers->offset[0]), f32_splat(numbers->offset[1])};
#pragma GCC unroll 4
  MAP_STEPS (at, F32_LANES, VECTOR_BYTES) {
    const vf32 x = f32_from_i32(i32_load_u8(at.in[0]));
    map_store(&at, 0,
              f32_bits(f32_add(f32_fma(x, scale[0], offset[0]), f32_fma(x, scale[1], offset[1]))));
  }
}

// Whether the two parts round as float64 does for every byte, as they do for most numbers.
static bool can_split(const map_params *params, const split_numbers *numbers) {
  uint8_t bytes[256];
  float wanted[256], found[256];
  for (int value = 0; value < 256; value++)
    bytes[value] = value;
  map_row row = {{(char *)bytes}, {-1},  (char *)wanted, (char *)(wanted + 256),
                 params,          PC_U8, PC_F32,         .table = numbers};
  convert_row(&row);
  row.out = (char *)found, row.end = (char *)(found + 256);
  split_from_u8(&row);
  return !memcmp(wanted, found, sizeof found);
}

static void run_convert(const pc_job *job, const pc_window *window) {
  static void (*const snaps[PC_F64 + 1])(const map_row *) = {[PC_U8] = snap_from_u8,
                                                             [PC_U16] = snap_from_u16,
                                                             [PC_I16] = snap_from_i16,
                                                             [PC_F32] = snap_from_f32};
  const map_params *params = job->params;
  map_variant variant = {convert_row, job->in[0]->dtype, job->out[0]->dtype};
  if (variant.to == PC_U8 && !is_unscaled(params) && pays_for_short_cut(window)) {
    if (variant.from == PC_U8 && (TRANSLATES_QUICKLY || !can_snap(params)))
      return run_by_table(job, window);
    if (snaps[variant.from] && can_snap(params))
      variant.function = snaps[variant.from];
  }
  split_numbers numbers;
  if (variant.from == PC_U8 && variant.to == PC_F32 && params->offset != 0 &&
      pays_for_short_cut(window)) {
    numbers = split(params);
    if (can_split(params, &numbers))
      variant.function = split_from_u8, variant.table = &numbers;
  }
  map_as(job, window, &variant);
}

PC_KERNELS({"convert", run_convert, NULL, map_fields, sizeof(map_params)});
