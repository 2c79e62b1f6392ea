// The sizes of one work-group's tile of a matrix product, and how it reaches its operands.
//
// The group of ITEMS work-items makes TILE_M x TILE_N results of type T, TILE_K terms at a time,
// and each item keeps ITEM_M x ITEM_N of them (multiples of 4). A load brings A_WIDTH or B_WIDTH (1
// or 4) elements: along k if A_ALONG_K or B_ALONG_K, and else along the rows of a or the columns of
// b. The including file first defines `product`, and afterwards the three functions declared here.

#define DOWN (TILE_M / ITEM_M)
#define ACROSS (TILE_N / ITEM_N)
#define ITEMS (DOWN * ACROSS)

typedef PASTE(T, 4) quad;

// Rows and columns count from the tile's corner, and only those that exist are asked for. A load of
// one element returns it in x. A store has `count` columns, or four if that is more.
INLINE quad load_a(const product *p, int row, long k);
INLINE quad load_b(const product *p, int column, long k);
INLINE void store_results(const product *p, int row, int column, quad sums, int count);
