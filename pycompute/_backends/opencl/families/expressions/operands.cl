// Finding and loading a pack: PIXELS steps along the last of AXES axes, of CHANNELS elements each.
//
// INPUTS and OUTPUTS call a macro with the name of each array, its position, its type, the type of
// the words that it moves in, and how it moves. TERMS works on the lane `k` of the packs.
//
// Inputs that are PICKED are channels of one of the IMAGES, which moves in words for them all.
#include "expressions/functions.cl"

#define LANES (PIXELS * CHANNELS)
enum { MOVES_BY_CHANNEL = 1, MOVES_BY_PIXEL = 2, DENSE = 4, IS_PICKED = 8 };

// The length of each axis, and then each array's offset and strides, the channels' last.
#if LAYOUT_BY_VALUE
typedef struct {
  long numbers[LAYOUT_BY_VALUE];
} layout_argument;
#define LAYOUT layout.numbers
#else
typedef global const long *layout_argument;
#define LAYOUT layout
#endif
#define OFFSET(position) LAYOUT[AXES + (position) * (AXES + 2)]
#define STRIDE(position, axis) LAYOUT[AXES + (position) * (AXES + 2) + 1 + (axis)]
#define WIDTH ((INDEX)LAYOUT[AXES - 1])
#define PACKS_IN_A_ROW ((WIDTH + PIXELS - 1) / PIXELS)

#define BUFFER(name, position, type, word, moves) global char *name##_data,
#define ARGUMENTS INPUTS(BUFFER) OUTPUTS(BUFFER) NUMBERS layout_argument layout

// Sets `at` for the axes from `first` to before `end`. Along the last of all, `index` counts packs.
#define UNRAVEL(index, first, end)                                                                 \
  do {                                                                                             \
    INDEX rest = index;                                                                            \
    UNROLLED_FOR (int axis = end - 1; axis >= first; axis--) {                                     \
      const INDEX count = axis == AXES - 1 ? PACKS_IN_A_ROW : (INDEX)LAYOUT[axis];                 \
      at[axis] = (axis == first ? rest : rest % count) * (axis == AXES - 1 ? PIXELS : 1);          \
      rest /= count;                                                                               \
    }                                                                                              \
  } while (0)

#define LOCATE(name, position, type, word, moves)                                                  \
  global char *name##_start = name##_data + OFFSET(position);                                      \
  UNROLLED_FOR (int axis = 0; axis < AXES; axis++)                                                 \
    name##_start +=                                                                                \
        (long)at[axis] * (axis == AXES - 1 && (moves) & DENSE ? (long)sizeof(type) * CHANNELS      \
                                                              : STRIDE(position, axis));           \
  union {                                                                                          \
    type lanes[LANES];                                                                             \
    word words[LANES * sizeof(type) / sizeof(word)];                                               \
  } name;

#define ELEMENT(name, position, type, moves, pixel, channel)                                       \
  *(global type *)(name##_start +                                                                  \
                   ((moves) & MOVES_BY_PIXEL ? STRIDE(position, AXES - 1) * (pixel) : 0) +         \
                   ((moves) & MOVES_BY_CHANNEL ? STRIDE(position, AXES) * (channel) : 0))

// NVIDIA's compiler takes four instructions to get at a byte, if it sees the vector behind a word.
INLINE uint opaque(uint word) {
#if NVIDIA
  __asm__("" : "+r"(word));
#endif
  return word;
}

#define LOAD_WORDS(pack, type, word, start)                                                        \
  if (sizeof(type) == 1 && sizeof(word) >= 4) {                                                    \
    union {                                                                                        \
      word words[sizeof(pack) / sizeof(word)];                                                     \
      uint quads[(sizeof(pack) + 3) / 4];                                                          \
    } wide;                                                                                        \
    UNROLLED_FOR (int k = 0; k < sizeof(pack) / sizeof(word); k++)                                 \
      wide.words[k] = ((global word *)(start))[k];                                                 \
    EACH_LANE(int k = 0; k < sizeof(pack); k++)                                                    \
    pack.lanes[k] = opaque(wide.quads[k / 4]) >> k % 4 * 8;                                        \
  } else {                                                                                         \
    UNROLLED_FOR (int k = 0; k < sizeof(pack) / sizeof(word); k++)                                 \
      pack.words[k] = ((global word *)(start))[k];                                                 \
  }

// Lanes beyond the row repeat its last pixel.
#define LOAD_UP_TO(pixels, name, position, type, moves)                                            \
  EACH_LANE(int k = 0; k < LANES; k++)                                                             \
  name.lanes[k] = ELEMENT(name, position, type, moves, min(k / CHANNELS, pixels - 1), k % CHANNELS);
#define LOAD_WHOLE(name, position, type, word, moves)                                              \
  if ((moves) & DENSE) {                                                                           \
    LOAD_WORDS(name, type, word, name##_start)                                                     \
  } else if (!((moves) & IS_PICKED)) {                                                             \
    LOAD_UP_TO(PIXELS, name, position, type, moves)                                                \
  }

// An image is named after an input, which starts at its channel `first`.
#define LOAD_IMAGE(name, type, word, channels, first)                                              \
  union {                                                                                          \
    type lanes[PIXELS * channels];                                                                 \
    word words[PIXELS * channels * sizeof(type) / sizeof(word)];                                   \
  } name##_image;                                                                                  \
  LOAD_WORDS(name##_image, type, word, (global type *)name##_start - first)
#define PICK(name, image, channels, first, step)                                                   \
  EACH_LANE(int k = 0; k < LANES; k++)                                                             \
  name.lanes[k] = image##_image.lanes[k / CHANNELS * channels + first + k % CHANNELS * step];

// The inputs' packs at `at`. An image may have to be followed by SPARE_PIXELS, to be read whole.
#define PIXELS_LEFT (WIDTH - at[AXES - 1])
#define IS_WHOLE (PIXELS == 1 || PIXELS_LEFT >= PIXELS + SPARE_PIXELS)
#define LOAD_PACKS INPUTS(LOAD_WHOLE) IMAGES(LOAD_IMAGE) PICKED(PICK)
