// Resizing with any filter, pixel type and number of channels. The pass down sums whole rows. The
// pass across takes a band of rows, and turns it so that each column is a vector. So neither needs
// more of a table than the weights.
#pragma once

#include "image/resize/taps.h"

// The source pixels of one output pixel. They lie from `start` to `stop`, which never go back.
typedef struct {
  int32_t first, count, start, stop;
} tap_run;

// An entry for each output pixel of an axis.
typedef struct {
  const tap_run *runs;
  const char *weights; // followed by zeros, up to `stride` bytes for each pixel
  int64_t stride;
  int bits; // below the point, in fixed weights
} filter_table;

typedef struct {
  char *data; // of the row `first`
  int64_t stride, first, count;
  int64_t ahead; // from any byte to one that is needed soon
  pc_dtype dtype;
} row_set;

// Neighbouring pixels of a band, whose columns fit the first cache.
typedef struct {
  filter_table table; // from the first of them on
  int64_t pixels, channels;
  int64_t values;       // that they need of each row, from `table.runs->start` on
  char *columns, *sums; // room for the vectors before and after the pass
} band_tile;

// An arithmetic. Rows in scratch, and the tile's vectors, have room for SPARE_VALUES more.
typedef struct {
  pc_dtype dtype; // of the weights, and of the values between the passes
  int itemsize;
  pc_dtype result; // of what `across` makes when it is the second pass
  int band;        // how many rows fill a vector
  // Makes `to->count` rows. `spare` has room for a row of `dtype`.
  void (*down)(const row_set *to, const row_set *from, const filter_table *table, int64_t values,
               char *spare);
  // Makes a whole band. It reads or stores past the tile only if that has fewer than
  // LEAST_EXACT_VALUES.
  void (*across)(const row_set *to, const row_set *from, const band_tile *tile);
  // For images of `dtype`: makes again what overflowed although its source pixels are finite.
  void (*repair)(const pc_job *job, const pc_window *window, const filter_table *tables);
} band_method;

enum { SPARE_VALUES = 32, LEAST_EXACT_VALUES = 16 };

PC_INLINE filter_table table_from(const filter_table *table, int64_t pixel) {
  return (filter_table){table->runs + pixel, table->weights + pixel * table->stride, table->stride,
                        table->bits};
}

// The float32 and float64 builds of a file share these.
#define BANDS_SYMBOL(name)                                                                         \
  __asm__(PC_STRING(__USER_LABEL_PREFIX__) PC_STRING(PC_JOIN(name, , PC_ISA)))

int64_t filter_tables_size(const pc_job *job) BANDS_SYMBOL(filter_tables_size);
void pack_filter_tables(const pc_job *job, void *packed) BANDS_SYMBOL(pack_filter_tables);
filter_table open_filter_table(const pc_job *job, const void *packed, int axis)
    BANDS_SYMBOL(open_filter_table);

void prepare_bands(const pc_job *job, pc_needs *needs) BANDS_SYMBOL(prepare_bands);
void resize_in_bands(const pc_job *job, const pc_window *window) BANDS_SYMBOL(resize_in_bands);

#define BAND_KERNEL(name, method)                                                                  \
  {name,          resize_in_bands,   method, resize_fields, sizeof(resize_params),                 \
   prepare_bands, pack_filter_tables}
