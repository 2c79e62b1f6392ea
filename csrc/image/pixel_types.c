#include "image/pixel_types.h"

#include "elementwise/map.h"
#include "simd/halves.h"

enum { CHUNK = 512 };

static const int8_t SIZES[] = {[PC_BOOL] = 1, [PC_U8] = 1,  [PC_U16] = 2, [PC_I16] = 2,
                               [PC_F16] = 2,  [PC_I32] = 4, [PC_F32] = 4, [PC_F64] = 8};

PC_FUNCTION(widen_halves, char *to, const char *from, int64_t count) {
  for (int64_t k = 0; k < count; k += F32_LANES) {
    v_store(to + 4 * k, from_half(i32_load_u16(from + 2 * k)));
  }
}

PC_FUNCTION(narrow_to_halves, char *to, const char *from, int64_t count) {
  for (int64_t k = 0; k < count; k += 2 * F32_LANES)
    v_store(to + 2 * k, u16_from_i32(to_half(v_load(from + 4 * k)),
                                     to_half(v_load(from + 4 * k + VECTOR_BYTES))));
}

PC_FUNCTION(to_truth, char *to, const char *from, int64_t count) {
  for (int64_t k = 0; k < count; k += VECTOR_BYTES)
    v_store(to + k, u8_min(v_load(from + k), u8_splat(1)));
}

PC_FUNCTION(truth_of_doubles, char *to, const double *from, int64_t count) {
  for (int64_t k = 0; k < count; k += VECTOR_BYTES) {
    vint zeros[4];
    for (int part = 0; part < 4; part++, from += 2 * F64_LANES)
      zeros[part] = i32_from_masks(f64_eq(f64_load(from), f64_splat(0)),
                                   f64_eq(f64_load(from + F64_LANES), f64_splat(0)));
    for (int part = 0; part < 4; part++)
      zeros[part] = i32_add(zeros[part], i32_splat(1));
    v_store(to + k, u8_from_i32(zeros[0], zeros[1], zeros[2], zeros[3]));
  }
}

// The count is a multiple of MAP_BLOCK.
static void convert_blocks(char *to, pc_dtype to_type, const char *from, pc_dtype from_type,
                           int64_t count) {
  static const map_params NEAREST = {.rounding = PC_NEAREST_EVEN, .scale = 1};
  const bool is_plain =
      from_type != PC_BOOL && from_type != PC_F16 && to_type != PC_BOOL && to_type != PC_F16;
  if (is_plain) {
    convert_row(
        &(map_row){{from}, {-1}, to, to + count * SIZES[to_type], &NEAREST, from_type, to_type});
  } else if (from_type == PC_F16 && to_type == PC_F32) {
    widen_halves(to, from, count);
  } else if (from_type == PC_F32 && to_type == PC_F16) {
    narrow_to_halves(to, from, count);
  } else if (SIZES[from_type] == 1 && SIZES[to_type] == 1) {
    to_truth(to, from, count);
  } else if (from_type == PC_F64 && to_type == PC_BOOL) {
    truth_of_doubles(to, (const double *)from, count);
  } else {
    const pc_dtype middle = from_type == PC_BOOL                       ? PC_U8
                            : from_type == PC_F16 || to_type == PC_F16 ? PC_F32
                                                                       : PC_F64;
    double between[CHUNK];
    for (int64_t done = 0; done < count; done += CHUNK) {
      const int64_t part = pc_min(count - done, CHUNK);
      convert_blocks((char *)between, middle, from + done * SIZES[from_type], from_type, part);
      convert_blocks(to + done * SIZES[to_type], to_type, (char *)between, middle, part);
    }
  }
}

void convert_pixels(void *to, pc_dtype to_type, const void *from, pc_dtype from_type,
                    int64_t count) {
  const int to_size = SIZES[to_type], from_size = SIZES[from_type];
  if (to_type == from_type) {
    memcpy(to, from, count * to_size);
  } else if (count < MAP_BLOCK) {
    double given[MAP_BLOCK] = {0}, made[MAP_BLOCK];
    copy_short(given, from, count * from_size);
    convert_blocks((char *)made, to_type, (char *)given, from_type, MAP_BLOCK);
    copy_short(to, made, count * to_size);
  } else {
    convert_blocks(to, to_type, from, from_type, count & -MAP_BLOCK);
    const int64_t last = count - MAP_BLOCK;
    if (count % MAP_BLOCK)
      convert_blocks((char *)to + last * to_size, to_type, (const char *)from + last * from_size,
                     from_type, MAP_BLOCK);
  }
}
