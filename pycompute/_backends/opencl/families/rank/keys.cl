// Pixels are compared as keys, as in csrc/image/rank/keys.h. PIXEL is an integer type, and holds
// the bits of a float if HOLDS_FLOATS. NaN lies at the top with GREATEST, and else at the bottom.

#define KEY_MAX ((PIXEL)(ULONG_MAX >> (64 - 8 * PIXEL_SIZE + PIXEL_SIGNED)))
#define KEY_MIN ((PIXEL)~KEY_MAX)
#define LOSING_KEY (GREATEST ? KEY_MIN : KEY_MAX)
#define NANS_OF_A_SIGN ((1L << (PIXEL_SIZE == 2 ? 10 : PIXEL_SIZE == 4 ? 23 : 52)) - 1)
#define WRAP_NANS ((ulong)(GREATEST ? -NANS_OF_A_SIGN : NANS_OF_A_SIGN))

// Its own inverse.
INLINE PIXEL sortable(PIXEL bits) { return bits ^ (bits >> (8 * PIXEL_SIZE - 1) & KEY_MAX); }

INLINE PIXEL key_of(PIXEL pixel) { return HOLDS_FLOATS ? sortable(pixel) + WRAP_NANS : pixel; }
INLINE PIXEL pixel_of(PIXEL key) { return HOLDS_FLOATS ? sortable(key - WRAP_NANS) : key; }

// KEY is PIXEL, widened to what a register holds.
INLINE KEY winning_key(KEY a, KEY b) { return GREATEST ? max(a, b) : min(a, b); }
