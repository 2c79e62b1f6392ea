// Reading an image at arbitrary points. A kernel says where each output pixel lies in the source,
// a run at a time; the driver in sample.c deals with borders and interpolates.
#pragma once

#include "image/geometry/blocks.h"
#include "image/image.h"

enum {
  GROUP = 16, // pixels that take the same path; groups start at multiples of it in the output
  RUN = 512,
  FRACTION_BITS = 10,
  MAX_SIDE = 1 << 20, // of the source, so that any fixed-point coordinate near it fits 32 bits
};

// How a coordinate is split into an index and a fraction.
typedef enum {
  SPLIT_NEAREST, // rounded half up; no fraction
  SPLIT_FIXED,   // rounded half to even at FRACTION_BITS, for uint8
  SPLIT_REAL,    // the floor and a float32, for float32
} split;

// Added to a coordinate, it makes rounding to nearest break ties upwards. It is more than float64
// arithmetic loses, and less than any other float32 is from a tie.
static const double TIE_BREAKER = 0x1p-26;

// Adding this and taking it away rounds a coordinate to 24 fraction bits. One that misses a pixel
// only by rounding then takes nothing from the next, and no fraction becomes 1 in float32.
static const double FRACTION_ROUNDER = 0x1.8p28;

typedef struct {
  int64_t bilinear, border;
  double border_value;
} sample_params;

static const pc_field sample_fields[] = {PC_FIELD(sample_params, bilinear),
                                         PC_FIELD(sample_params, border),
                                         PC_VARYING_FIELD(sample_params, border_value),
                                         {0}};

enum { SOURCE, FIRST_OWN_INPUT };

PC_INLINE split split_of(const pc_job *job) {
  if (!((const sample_params *)job->params)->bilinear)
    return SPLIT_NEAREST;
  return job->in[SOURCE]->dtype == PC_U8 ? SPLIT_FIXED : SPLIT_REAL;
}

PC_INLINE float scale_of(split how) { return how == SPLIT_FIXED ? 1 << FRACTION_BITS : 1; }

// Where a group lies. Only AT_EDGE needs indices, and BLANK needs nothing.
enum { INTERIOR, AT_EDGE, BLANK /* all of it gets the border value */ };

// Where a run of output pixels lies in the source. Axis 0 is x. A coordinate that is not finite or
// does not fit has some index beyond MAX_SIDE, on either side.
typedef struct {
  _Alignas(PC_ALIGNMENT) int32_t offset[RUN]; // in bytes; only valid away from the edges
  int32_t fraction[2][RUN];                   // the bits of a float for SPLIT_REAL
  int32_t index[2][RUN];
  uint8_t place[RUN / GROUP + 8]; // with room to be scanned eight at a time
  int64_t ahead, out_ahead; // bytes from these points, and their pixels, to those worth prefetching
} points;

// The indices from 0 to `last` can be read without regard to borders.
typedef struct {
  int32_t last[2], pixel_size, stride;
} interior;

typedef struct {
  vint index, fraction;
} coordinates;

// Splits coordinates that are already scaled and rounded.
PC_INLINE coordinates split_rounded(vint rounded, split how) {
  if (how == SPLIT_NEAREST)
    return (coordinates){rounded, v_zero()};
  return (coordinates){i32_shr(rounded, FRACTION_BITS),
                       v_and(rounded, i32_splat((1 << FRACTION_BITS) - 1))};
}

// Records a vector of interior points from pixel i on.
PC_INLINE void record_interior(points *run, int i, coordinates x, coordinates y,
                               const interior *inner, split how) {
  v_store(run->offset + i, i32_add(i32_mul(x.index, i32_splat(inner->pixel_size)),
                                   i32_mul(y.index, i32_splat(inner->stride))));
  if (how != SPLIT_NEAREST) {
    v_store(run->fraction[0] + i, x.fraction);
    v_store(run->fraction[1] + i, y.fraction);
  }
}

// Records any points. Returns lanes that are negative where they are not interior.
PC_INLINE vint record(points *run, int i, coordinates x, coordinates y, const interior *inner,
                      split how) {
  record_interior(run, i, x, y, inner, how);
  v_store(run->index[0] + i, x.index);
  v_store(run->index[1] + i, y.index);
  return v_or(v_or(x.index, i32_sub(i32_splat(inner->last[0]), x.index)),
              v_or(y.index, i32_sub(i32_splat(inner->last[1]), y.index)));
}

PC_INLINE uint8_t place_of(vint recorded) { return v_any(i32_sign(recorded)) ? AT_EDGE : INTERIOR; }

typedef struct {
  void *context;
  // Fills in `count` points from output pixel (x, y). Both x and count are multiples of GROUP, so
  // the last points may lie past the end of the row.
  void (*locate)(void *context, points *run, int64_t x, int64_t y, int count, const interior *inner,
                 split how);
  // One coordinate, for the rare points that are far outside. For nearest, it has its TIE_BREAKER.
  double (*coordinate)(const void *context, int64_t x, int64_t y, int axis);
} locator;

void sample_window(const pc_job *job, const pc_window *window, const locator *where)
    PC_SYMBOL(sample_window);

void prepare_sampling(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_sampling);

// Writes pixels `start` to `stop` of a run, given the source's first byte and row stride.
typedef void interpolator(char *out, const char *source, int64_t stride, const points *run,
                          int start, int stop, int pixel_size);

interpolator *choose_interpolator(split how) PC_SYMBOL(choose_interpolator);

// How many bytes an interpolator loads from each offset.
PC_INLINE int bytes_loaded(int pixel_size, split how) {
  if (how == SPLIT_NEAREST)
    return pixel_size == 1 ? 1 : pc_max(pixel_size, 4);
  if (how == SPLIT_FIXED)
    return pixel_size <= 2 ? 4 : 8;
  return pixel_size == 4 ? 8 : pixel_size + BLOCK;
}
