#pragma once

// In the order of pycompute.RoundingPolicy.
typedef enum { PC_TO_ZERO, PC_FLOOR, PC_NEAREST_UP, PC_NEAREST_EVEN } pc_rounding;
