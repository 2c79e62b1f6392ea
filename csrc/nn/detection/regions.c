// Pooling regions of dense NHWC images into grids of bins. The lanes run along the channels.
#include <math.h>

#include "simd/real.h"
#include "simd/real_lanes.h"

enum { IMAGES, BOXES, OWNERS };

typedef struct {
  double scale, shift, least_length;
  int64_t samples; // along each side of a bin; 0 for about one for each pixel
  int64_t takes_maximum;
} region_params;

typedef struct {
  const region_params *params;
  const real *image, *box;               // the box is left, top, right, bottom
  int64_t lengths[2], bins[2], channels; // x comes first
} region;

typedef void bin_pooler(const region *r, const int64_t bin[2], real *out);

static void fill(real *out, real value, int64_t count) {
  for (int64_t c = 0; c < count; c += REAL_LANES)
    store_up_to(out + c, REAL(splat)(value), count - c);
}

// One side of a bin. Samples from `first` to `stop` may lie in the image, however large the box is.
typedef struct {
  real start, length, count;
  int64_t first, stop;
} side;

static side side_of(const region *r, int axis, int64_t bin) {
  const region_params *params = r->params;
  const real start = r->box[axis] * (real)params->scale - (real)params->shift;
  const real whole = r->box[2 + axis] * (real)params->scale - (real)params->shift - start;
  const real length =
      (whole < params->least_length ? (real)params->least_length : whole) / r->bins[axis];
  side s = {start + bin * length, length, params->samples, 0, params->samples};
  if (params->samples)
    return s;
  s.count = ceil(length);
  const double gap = (double)length / s.count, first = fmax(floor((-2. - s.start) / gap), 0);
  const double stop = fmin(ceil((r->lengths[axis] + 1. - s.start) / gap), s.count);
  if (s.count > 0 && gap > 0 && first < stop && stop < 0x1p53)
    s.first = first, s.stop = stop;
  return s;
}

typedef struct {
  int64_t at[2];
  real weights[2];
} neighbours;

static bool find_neighbours(neighbours *found, const side *s, int64_t sample, int64_t length) {
  real place = s->start + (sample + (real)0.5) * s->length / s->count;
  if (!(place >= -1 && place <= length))
    return false;
  place = place > 0 ? place : 0;
  const int64_t low = pc_min(place, length - 1), high = pc_min(low + 1, length - 1);
  const real fraction = low < high ? place - low : 0;
  *found = (neighbours){{low, high}, {1 - fraction, fraction}};
  return true;
}

// As ONNX defines it, the maximum is taken of the weighted corners rather than of their sums.
PC_INLINE void add_sample(const region *r, const neighbours *x, const neighbours *y, real *out) {
  const real *corners[4];
  vreal weights[4];
  for (int k = 0; k < 4; k++) {
    corners[k] = r->image + (y->at[k / 2] * r->lengths[0] + x->at[k % 2]) * r->channels;
    weights[k] = REAL(splat)(y->weights[k / 2] * x->weights[k % 2]);
  }
  const bool takes_maximum = r->params->takes_maximum;
  for (int64_t c = 0, left = r->channels; left > 0; c += REAL_LANES, left -= REAL_LANES) {
    vreal total = load_up_to(out + c, left);
    for (int k = 0; k < 4; k++) {
      const vreal corner = load_up_to(corners[k] + c, left);
      total = takes_maximum ? REAL(max)(total, REAL(mul)(weights[k], corner))
                            : REAL(fma)(weights[k], corner, total);
    }
    store_up_to(out + c, total, left);
  }
}

// Samples outside the image count as 0.
PC_FUNCTION(align_bin, const region *r, const int64_t bin[2], real *out) {
  const side across = side_of(r, 0, bin[0]), down = side_of(r, 1, bin[1]);
  const bool takes_maximum = r->params->takes_maximum;
  int64_t inside = 0;
  neighbours x, y;
  fill(out, takes_maximum ? -INFINITY : 0, r->channels);
  for (int64_t row = down.first; row < down.stop; row++)
    if (find_neighbours(&y, &down, row, r->lengths[1]))
      for (int64_t column = across.first; column < across.stop; column++)
        if (find_neighbours(&x, &across, column, r->lengths[0]))
          add_sample(r, &x, &y, out), inside++;
  if (!inside)
    return fill(out, 0, r->channels);
  const real count = across.count * down.count;
  const vreal least = REAL(splat)(inside < count ? 0 : -INFINITY), share = REAL(splat)(1 / count);
  for (int64_t c = 0, left = r->channels; left > 0; c += REAL_LANES, left -= REAL_LANES) {
    const vreal total = load_up_to(out + c, left);
    store_up_to(out + c, takes_maximum ? REAL(max)(total, least) : REAL(mul)(total, share), left);
  }
}

static int64_t within(double place, int64_t length) { return fmin(fmax(place, 0), length); }

// The maximum of the whole pixels that the bin touches, or 0 if there are none.
PC_FUNCTION(pool_bin, const region *r, const int64_t bin[2], real *out) {
  int64_t first[2], stop[2];
  for (int axis = 0; axis < 2; axis++) {
    const double start = round(r->box[axis] * (real)r->params->scale);
    const double end = round(r->box[2 + axis] * (real)r->params->scale);
    const real length = (real)fmax(end - start + 1, 1) / r->bins[axis];
    first[axis] = within(start + floor(bin[axis] * length), r->lengths[axis]);
    stop[axis] = within(start + ceil((bin[axis] + 1) * length), r->lengths[axis]);
  }
  fill(out, first[0] < stop[0] && first[1] < stop[1] ? -INFINITY : 0, r->channels);
  for (int64_t y = first[1]; y < stop[1]; y++)
    for (int64_t x = first[0]; x < stop[0]; x++) {
      const real *pixel = r->image + (y * r->lengths[0] + x) * r->channels;
      for (int64_t c = 0, left = r->channels; left > 0; c += REAL_LANES, left -= REAL_LANES)
        store_up_to(out + c, REAL(max)(load_up_to(out + c, left), load_up_to(pixel + c, left)),
                    left);
    }
}

static void pool_region(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const pc_job *job = context;
  const pc_view *images = job->in[IMAGES], *out = job->out[0];
  const int64_t owner =
      pc_clamp(((const int64_t *)job->in[OWNERS]->data)[index], 0, images->shape[0] - 1);
  const region r = {job->params,
                    pc_row(images, owner),
                    (const real *)job->in[BOXES]->data + 4 * index,
                    {images->shape[2], images->shape[1]},
                    {out->shape[2], out->shape[1]},
                    out->shape[3]};
  real *result = pc_row(out, index);
  for (int64_t y = 0; y < r.bins[1]; y++)
    for (int64_t x = 0; x < r.bins[0]; x++, result += r.channels)
      ((bin_pooler *)job->variant)(&r, (const int64_t[]){x, y}, result);
}

static void pool_regions(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, job->out[0]->shape[0], pool_region, (void *)job);
}

static const pc_field FIELDS[] = {
    PC_FIELD(region_params, scale),         PC_FIELD(region_params, shift),
    PC_FIELD(region_params, least_length),  PC_FIELD(region_params, samples),
    PC_FIELD(region_params, takes_maximum), {0}};

PC_KERNELS({"align_regions" PC_STRING(PC_TYPE), pool_regions, align_bin, FIELDS,
            sizeof(region_params)},
           {"pool_regions" PC_STRING(PC_TYPE), pool_regions, pool_bin, FIELDS,
            sizeof(region_params)});
