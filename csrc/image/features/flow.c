// One level of Lucas-Kanade tracking. The inputs are the level's two images, the points and their
// guesses, both in full-size pixels, and the total of a list of points if there is one. Level 0
// also says which were found, and their errors.
//
// Build: 32-byte vectors
#include <math.h>

#include "image/features/flow_patch.h"

typedef struct {
  int64_t level, iterations;
  int64_t size[2], window[2];    // height and width of the full image, and of the window
  double least_texture, settled; // the least eigenvalue, and the squared step that ends a search
} flow_params;

typedef struct {
  float x, y;
} point;

// A point's window in the previous image, and the part of the current one that it is sought in.
typedef struct {
  patch_shape shape;
  int16_t *patch, *pixels, *gx, *gy;
  int16_t *whole, *clipped; // masks of the window, and of its part inside the image
  float xx, xy, yy;         // sums of the gradients' products
  int64_t left, top;        // of the patch in the current image
} tracker;

enum {
  TRACKER_ARRAYS = 6,
  CACHED_PIXELS = 1 << 18, // in a larger image, the next point's patches are prefetched
  NOWHERE = -(1 << 30),
};
static const float LEAST_SWING = 0.01f;

PC_INLINE patch_shape shape_of(const flow_params *params) {
  const int64_t height = params->window[0], width = params->window[1];
  return (patch_shape){height, width, width + MARGIN, height * (width + MARGIN)};
}

PC_INLINE int64_t array_length(patch_shape shape) {
  return pc_round_up(shape.length + MARGIN * shape.pitch + 3 * I16_LANES, PC_ALIGNMENT);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = TRACKER_ARRAYS * array_length(shape_of(job->params)) * sizeof(int16_t);
}

// Whether a window with this corner touches the image. NaN does not.
PC_INLINE bool touches(const pc_view *image, patch_shape shape, point corner) {
  return corner.x >= -shape.width && corner.x < image->shape[1] && corner.y >= -shape.height &&
         corner.y < image->shape[0];
}

// Takes the window and its gradients, which count as zero outside the image.
PC_FUNCTION(flow_take_window, tracker *t, const pc_view *image, point corner) {
  const patch_shape shape = t->shape;
  const int64_t left = floorf(corner.x), top = floorf(corner.y), pitch = shape.pitch;
  const int64_t right = image->shape[1] - left, bottom = image->shape[0] - top;
  int16_t *patch = t->patch, *pixels = t->pixels, *gx = t->gx, *gy = t->gy, *mask = t->whole;
  gather(image, left - 1, top - 1, shape, patch);
  if (left < 0 || top < 0 || right < shape.width || bottom < shape.height) {
    mask = t->clipped;
    fill_mask(mask, shape, pc_max(-left, 0), -top, pc_min(right, shape.width), bottom);
  }

  const bilinear weights = bilinear_at(corner.x - left, corner.y - top);
  for (int64_t i = 0; i < shape.length + 2 * pitch; i += I16_LANES)
    v_store(pixels + i, interpolate(patch + i, pitch, weights));

  vf64 xx = f64_splat(0), xy = xx, yy = xx;
  for (int64_t i = 0; i < shape.length;) {
    vint run_xx = v_zero(), run_xy = v_zero(), run_yy = v_zero();
    for (const int64_t stop = pc_min(i + EXACT_RUN, shape.length); i < stop; i += I16_LANES) {
      const int16_t *above = pixels + i, *row = above + pitch, *below = row + pitch;
      const vint falling = i16_sub(v_load(below + 2), v_load(above));
      const vint rising = i16_sub(v_load(above + 2), v_load(below));
      const vint across = i16_sub(v_load(row + 2), v_load(row));
      const vint down = i16_sub(v_load(below + 1), v_load(above + 1));
      const vint x = v_and(scharr(i16_add(falling, rising), across), v_load(mask + i));
      const vint y = v_and(scharr(i16_sub(falling, rising), down), v_load(mask + i));
      v_store(gx + i, x);
      v_store(gy + i, y);
      run_xx = add_products(run_xx, x, x);
      run_xy = add_products(run_xy, x, y);
      run_yy = add_products(run_yy, y, y);
    }
    xx = add_lanes(xx, run_xx), xy = add_lanes(xy, run_xy), yy = add_lanes(yy, run_yy);
  }
  t->xx = total(xx), t->xy = total(xy), t->yy = total(yy);
  t->left = t->top = NOWHERE;
}

PC_FUNCTION(flow_move_patch, tracker *t, const pc_view *image, int64_t left, int64_t top) {
  t->left = left, t->top = top;
  gather(image, left, top, t->shape, t->patch);
}

// Where a window of the current image starts in the patch, whose margin lets it move by a pixel.
PC_INLINE const int16_t *seek(tracker *t, const pc_view *image, point corner, bilinear *weights) {
  const float x = floorf(corner.x), y = floorf(corner.y);
  const int64_t left = x, top = y;
  if ((uint64_t)(left - t->left) >= MARGIN || (uint64_t)(top - t->top) >= MARGIN)
    flow_move_patch(t, image, left - 1, top - 1);
  *weights = bilinear_at(corner.x - x, corner.y - y);
  return t->patch + (top - t->top) * t->shape.pitch + (left - t->left);
}

// The sums of each gradient times the difference between the two windows.
PC_INLINE point mismatch(tracker *t, const pc_view *image, point corner) {
  bilinear weights;
  const int64_t pitch = t->shape.pitch, length = t->shape.length;
  const int16_t *patch = seek(t, image, corner, &weights), *pixels = t->pixels + pitch + 1;
  vf64 x = f64_splat(0), y = x;
  for (int64_t i = 0; i < length;) {
    vint run_x = v_zero(), run_y = v_zero();
    for (const int64_t stop = pc_min(i + EXACT_RUN, length); i < stop; i += I16_LANES) {
      const vint change = i16_sub(interpolate(patch + i, pitch, weights), v_load(pixels + i));
      run_x = add_products(run_x, change, v_load(t->gx + i));
      run_y = add_products(run_y, change, v_load(t->gy + i));
    }
    x = add_lanes(x, run_x), y = add_lanes(y, run_y);
  }
  return (point){total(x), total(y)};
}

PC_INLINE float mean_difference(tracker *t, const pc_view *image, point corner) {
  bilinear weights;
  const int64_t pitch = t->shape.pitch;
  const int16_t *patch = seek(t, image, corner, &weights), *pixels = t->pixels + pitch + 1;
  vint sums = v_zero();
  for (int64_t i = 0; i < t->shape.length; i += I16_LANES) {
    const vint change = i16_sub(interpolate(patch + i, pitch, weights), v_load(pixels + i));
    sums = i32_add(sums, i16_sum_pairs(v_and(i16_abs(change), v_load(t->whole + i))));
  }
  return total(add_lanes(f64_splat(0), sums)) / (t->shape.height * t->shape.width << FRACTION_BITS);
}

// Moves the corner to the best match. Returns false if the window is too flat, or leaves the image.
PC_INLINE bool search(tracker *t, const pc_view *image, const flow_params *params, point *corner) {
  const float least = params->least_texture, settled = params->settled;
  const float determinant = t->xx * t->yy - t->xy * t->xy;
  if (!(t->xx > least && (t->xx - least) * (t->yy - least) > t->xy * t->xy))
    return false;
  const float inverse = 1 / determinant;
  point last = {INFINITY, INFINITY};
  for (int64_t i = 0; i < params->iterations && touches(image, t->shape, *corner); i++) {
    const point sums = mismatch(t, image, *corner);
    const point step = {(t->xy * sums.y - t->yy * sums.x) * inverse,
                        (t->xy * sums.x - t->xx * sums.y) * inverse};
    const bool small = step.x * step.x + step.y * step.y <= settled;
    // A step that undoes the last one would repeat for ever, so the search ends half way.
    const bool swings =
        !small && fabsf(step.x + last.x) < LEAST_SWING && fabsf(step.y + last.y) < LEAST_SWING;
    corner->x += swings ? step.x / 2 : step.x;
    corner->y += swings ? step.y / 2 : step.y;
    if (small || swings)
      break;
    last = step;
  }
  return touches(image, t->shape, *corner);
}

PC_INLINE point corner_of(const pc_view *points, int64_t index, float shrink, point half) {
  const point *centre = pc_row(points, index);
  return (point){centre->x * shrink - half.x, centre->y * shrink - half.y};
}

PC_INLINE void prefetch_patch(const pc_view *image, patch_shape shape, point corner) {
  if (!touches(image, shape, corner))
    return;
  const int64_t left = pc_max((int64_t)corner.x - 1, 0), top = pc_max((int64_t)corner.y - 1, 0);
  const int64_t right = pc_min(left + shape.pitch, image->shape[1] - 1);
  for (int64_t y = top; y < pc_min(top + shape.height + MARGIN, image->shape[0]); y++) {
    __builtin_prefetch((char *)pc_row(image, y) + left, 0, 2);
    __builtin_prefetch((char *)pc_row(image, y) + right, 0, 2);
  }
}

PC_FUNCTION(flow_level, const pc_job *job, const pc_window *window) {
  const flow_params *params = job->params;
  const pc_view *previous = job->in[0], *current = job->in[1];
  const pc_view *points = job->in[2], *guesses = job->in[3];
  const patch_shape shape = shape_of(params);
  const point half = {(shape.width - 1) / 2.f, (shape.height - 1) / 2.f};
  const float grow = 1 << params->level, shrink = 1 / grow;
  const int64_t listed = job->inputs > 4 ? *(const int64_t *)job->in[4]->data : INT64_MAX;
  const bool far = pc_size(previous) > CACHED_PIXELS;

  tracker t = {shape};
  int16_t **arrays[TRACKER_ARRAYS] = {&t.patch, &t.pixels, &t.gx, &t.gy, &t.whole, &t.clipped};
  for (int k = 0; k < TRACKER_ARRAYS; k++)
    *arrays[k] = (int16_t *)job->scratch + k * array_length(shape);
  fill_mask(t.whole, shape, 0, 0, shape.width, shape.height);

  for (int64_t i = window->start[0]; i < window->stop[0]; i++) {
    const point start = *(const point *)pc_row(points, i);
    const bool ahead = far && i + 1 < window->stop[0];
    point corner = corner_of(guesses, i, shrink, half);
    bool found = i < listed && start.x >= 0 && start.x < params->size[1] && start.y >= 0 &&
                 start.y < params->size[0];
    if (found) {
      if (ahead)
        prefetch_patch(current, shape, corner_of(guesses, i + 1, shrink, half));
      flow_take_window(&t, previous, corner_of(points, i, shrink, half));
      if (ahead)
        prefetch_patch(previous, shape, corner_of(points, i + 1, shrink, half));
      found = search(&t, current, params, &corner);
    }
    const point end = {(corner.x + half.x) * grow, (corner.y + half.y) * grow};
    found &=
        end.x >= 0 && end.x <= params->size[1] - 1 && end.y >= 0 && end.y <= params->size[0] - 1;
    *(point *)pc_row(job->out[0], i) = found || params->level ? end : start;
    if (params->level == 0) {
      *(bool *)pc_row(job->out[1], i) = found;
      *(float *)pc_row(job->out[2], i) = found ? mean_difference(&t, current, corner) : 0;
    }
  }
}

static const pc_field fields[] = {PC_FIELD(flow_params, level),
                                  PC_VARYING_FIELD(flow_params, iterations),
                                  PC_FIELD(flow_params, size),
                                  PC_FIELD(flow_params, window),
                                  PC_FIELD(flow_params, least_texture),
                                  PC_VARYING_FIELD(flow_params, settled),
                                  {0}};

PC_KERNELS({"flow_level", flow_level, NULL, fields, sizeof(flow_params), prepare});
