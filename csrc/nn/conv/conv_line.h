// Convolution along one axis, by Winograd's method.
//
// A dilation interleaves that many plain convolutions. A round is one tile of each, so its outputs
// lie together. A task makes a block of rounds of one line, which is a row or a column of an image.
#pragma once

#include "nn/conv/conv_winograd_risk.h"
#include "nn/conv/winograd_line.h"

typedef struct {
  scheme s; // for judging the risk
  line_filter filter;
  int axis; // of the image: 1 or 2
  int64_t dilation;
  int64_t unit, most_rounds; // rounds that make whole groups of tiles, and the most in a block
  // In floats: between the points' terms and their products, and between kinds of sizes.
  int64_t term_step, product_step, sizes_step;
} line_scheme;

// A block of rounds. Positions count along the line, from its first output.
typedef struct {
  place start;
  int64_t rounds, tiles;
  const char *x, *residual; // the former at the first tap of the first piece
  char *out;
  int64_t x_step, residual_step, out_step;
  int64_t first_input, stop_input, first_output, stop_output; // inside the image, and the window
  float *terms, *products;
  // For each position: Σ|x| and ‖x‖ of an output's patch, and ‖x‖ of a tile that starts there.
  float *sums, *lengths, *tile_lengths;
  float *zeros; // a pixel
} segment;

// Weights lie in the order of their use: by strip, point, piece and input channel.
void line_weights(const line_scheme *l, chunk k, float *packed) PC_SYMBOL(line_weights);
void measure_line(const line_scheme *l, const segment *b) PC_SYMBOL(measure_line);
void line_inputs(const line_scheme *l, const segment *b) PC_SYMBOL(line_inputs);
void line_outputs(const line_scheme *l, const segment *b, chunk k, const filter_sizes *filters)
    PC_SYMBOL(line_outputs);
