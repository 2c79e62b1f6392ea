// The FORMULA of csrc/image/color/models.c, with its arithmetic and that of curves.h, in the type
// REAL. A work-item converts one pixel. Each channel is an array of its own, with red first.
#include "pixels.cl"
#include "quotient.cl"

// In the order of Formula in models.py.
enum { MIX, TO_HSV, FROM_HSV, TO_LAB, FROM_LAB };

typedef PASTE(REAL, 3) triple;
typedef struct {
  REAL of[12];
} affine;

// Some devices have no float64, and so no such constants.
#if REAL_SIZE == 8
#define NUMBER(x) x
#define DIVIDED(a, b) ((a) / (b))
#else
#define NUMBER(x) x##f
#define DIVIDED(a, b) quotient(a, b)
#endif

#define PER_GAIN NUMBER(0.9478672985781991)         // 1 / 1.055
#define OFFSET_PER_GAIN NUMBER(0.05213270142180095) // 0.055 / 1.055
#define PER_SLOPE NUMBER(0.07739938080495357)       // 1 / 12.92
#define KNEE_CUBED NUMBER(0.008856451679035631)     // (6 / 29)³
#define LAB_SLOPE NUMBER(7.787037037037037)         // 841 / 108
#define LAB_OFFSET NUMBER(0.13793103448275862)      // 4 / 29
#define KNEE NUMBER(0.20689655172413793)            // 6 / 29
#define PER_LAB_SLOPE NUMBER(0.12841854934601665)   // 108 / 841
#define SIXTH NUMBER(0.16666666666666666)           // 1 / 6

INLINE REAL mixed_one(triple p, const REAL *m) {
  return (p.x * m[0] + p.y * m[1]) + (p.z * m[2] + m[3]);
}

INLINE triple mixed(triple p, const affine *m) {
  return (triple)(mixed_one(p, m->of), mixed_one(p, m->of + 4), mixed_one(p, m->of + 8));
}

// Unlike `clamp`, it keeps a NaN.
INLINE triple in_unit_range(triple x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

INLINE triple raised(triple x, const int n) {
  const triple square = x * x;
  return n == 3 ? square * x : n == 4 ? square * square : square * square * x;
}

INLINE triple inverse_root(triple x, const int n) {
#if REAL_SIZE == 8
  return rootn(x, -n);
#else
  const uint origin = (0x3F800000u - (1 << 23) / 20) / n * (n + 1);
  float3 root = as_float3(origin - ((as_uint3(x) >> 16) * (65536 / n) & 0xFFFF0000));
  const float3 terms = n == 3   ? (float3)(0.333333333f, 0.222222222f, 0.172839506f)
                       : n == 4 ? (float3)(0.25f, 0.15625f, 0.1171875f)
                                : (float3)(0.2f, 0.12f, 0.088f);
  const float3 error = 1 - x * raised(root, n);
  root += root * error * ((terms.z * error + terms.y) * error + terms.x);
  return PIXEL_SIZE == 1 ? root : root + root * terms.x * (1 - x * raised(root, n));
#endif
}

INLINE triple linear_from_srgb(triple x) {
  x = in_unit_range(x);
  const triple base = x * PER_GAIN + OFFSET_PER_GAIN;
  return x <= NUMBER(0.04045) ? x * PER_SLOPE : raised(base * inverse_root(base, 5), 3);
}

INLINE triple srgb_from_linear(triple x) {
  x = in_unit_range(x);
  const triple root = inverse_root(x, 3), power = x * root * root * inverse_root(root, 4);
  return x <= NUMBER(0.0031308) ? x * NUMBER(12.92)
                                : in_unit_range(power * NUMBER(1.055) - NUMBER(0.055));
}

INLINE triple lab_root(triple x) {
  const triple root = inverse_root(x, 3);
  return x <= KNEE_CUBED ? x * LAB_SLOPE + LAB_OFFSET : x * root * root;
}

INLINE triple lab_cube(triple x) {
  return x <= KNEE ? (x - LAB_OFFSET) * PER_LAB_SLOPE : raised(x, 3);
}

INLINE triple to_hsv(REAL r, REAL g, REAL b, const affine *outer) {
  const REAL value = isnan(r) || isnan(g) || isnan(b) ? NAN : fmax(fmax(r, g), b);
  const REAL chroma = value - fmin(fmin(r, g), b);
  const REAL turn = value == r ? g - b : value == g ? b - r : r - g;
  const REAL hue = chroma == 0 ? 0 : DIVIDED(turn, chroma) + (value == r ? 0 : value == g ? 2 : 4);
  const REAL saturation = value == 0 ? 0 : DIVIDED(chroma, fabs(value));
  return (triple)((hue < 0 ? hue + 6 : hue) * outer->of[0], saturation * outer->of[5], value);
}

INLINE triple from_hsv(triple p, const affine *outer) {
  const REAL turned = p.x * outer->of[0], hue = turned - 6 * floor(turned * SIXTH);
  const triple lacks = (triple)(2 - fabs(hue - 3), fabs(hue - 2) - 1, fabs(hue - 4) - 1);
  return p.z - p.y * outer->of[5] * p.z * in_unit_range(lacks);
}

#define CHANNEL(t) AT2(PIXEL, t, x, y)

kernel void convert_pixels(TENSOR2(in0), TENSOR2(in1), TENSOR2(in2), TENSOR2(out0), TENSOR2(out1),
                           TENSOR2(out2), TENSOR2(out3), long height, long width, REAL white,
                           REAL per_white, affine outer, affine inner) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  triple p = (triple)(LOAD_PIXEL(REAL, CHANNEL(in0), 0), LOAD_PIXEL(REAL, CHANNEL(in1), 0),
                      LOAD_PIXEL(REAL, CHANNEL(in2), 0));
  if (FORMULA == MIX)
    p = mixed(p, &outer);
  else if (FORMULA == TO_HSV)
    p = to_hsv(p.x, p.y, p.z, &outer);
  else if (FORMULA == FROM_HSV)
    p = from_hsv(p, &outer);
  else if (FORMULA == TO_LAB)
    p = mixed(lab_root(mixed(linear_from_srgb(p * per_white), &inner)), &outer);
  else
    p = srgb_from_linear(mixed(lab_cube(mixed(p, &outer)), &inner)) * white;
  STORE_PIXEL(CHANNEL(out0), 0, p.x);
  if (RESULTS > 1) {
    STORE_PIXEL(CHANNEL(out1), 0, p.y);
    STORE_PIXEL(CHANNEL(out2), 0, p.z);
  }
  if (RESULTS > 3)
    STORE_PIXEL(CHANNEL(out3), 0, white);
}
