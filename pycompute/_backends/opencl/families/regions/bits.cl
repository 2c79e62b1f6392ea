// The pixels of a mask as the bits of a word, and the places of set bits.
enum { WORD_BITS = 32 };

#define GATHER_BITS(type)                                                                          \
  UNROLLED_FOR (int bit = 0; bit < WORD_BITS; bit++)                                               \
  word |= (uint)(*(global const type *)(first + min(bit, last) * stride) != 0) << bit

// Of as many pixels as a word holds, or `available`. One program serves pixels of every size.
INLINE uint set_bits(global const char *first, long stride, long size, int available) {
  const int last = min(available, (int)WORD_BITS) - 1;
  uint word = 0;
  if (size == 1) {
    GATHER_BITS(uchar);
  } else if (size == 2) {
    GATHER_BITS(ushort);
  } else if (size == 4) {
    GATHER_BITS(uint);
  } else {
    GATHER_BITS(ulong);
  }
  return word & UINT_MAX >> (31 - last);
}

INLINE int highest_bit(uint bits) { return 31 - (int)clz(bits); }
INLINE int lowest_bit(uint bits) { return highest_bit(bits & -bits); } // OpenCL 1.2 has no ctz
