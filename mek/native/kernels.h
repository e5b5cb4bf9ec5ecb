/* The inner loops of prediction and training. Without them, NumPy and TensorFlow do that work.

   They are written once. Each instruction set has a file that includes loops.h, after it defines:

   VECTORISED    lets a function use the set, so that the module still loads without it;
   Integers      a vector of 32-bit integers, each of which may be a pair of 16-bit ones;
   VECTORS       how many of those a row of sums has: with LANES rows, they fill the registers;
   add_products  which multiplies pairs and adds them to sums. ARM has its own `Sums` and `totals`;
   add_bytes     which does so for fours of bytes. Their `byte_totals` need only be right in 16 bits. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if !defined(__x86_64__) && !(defined(__aarch64__) && defined(__AARCH64EL__))
#error "There are no kernels for this processor, so mek will predict through NumPy."
#endif

#define INLINE static inline __attribute__((always_inline)) VECTORISED
#define VECTOR_OF(bytes) __attribute__((vector_size(bytes), aligned(2), may_alias))

enum {
    PANEL = 16,        /* columns that are stored together */
    LANES = 6,         /* rows that are multiplied at once */
    LENGTH = 32767,    /* rows and columns are scaled to this length, so no sum can overflow */
    BYTE_LENGTH = 181, /* the same in 8 bits, for sums of 16 bits */
    BYTE_OFFSET = 64,  /* added to 8-bit weights, so that they read alike with a sign or without */
    GATE_SCALE = 1024, /* gates are 16-bit fixed point; past 32, any gate is saturated */
};

/* A matrix in 16 bits, as (panels, pairs of rows, PANEL, 2), with a scale for each column.
   In 8 bits, four rows take the place of a pair. */
typedef struct {
    const int16_t *values;
    const float *scales;
    size_t rows, columns;
    int has_8_bits;
} Matrix;

/* Rows of floats; or in 8 bits, each `width` bytes and then the float that scales them. */
typedef struct {
    const void *values;
    size_t width;
    int has_8_bits;
} Rows;

/* Text i holds the tokens from edges[i] up to edges[i + 1]. */
typedef struct {
    const int64_t *edges;
    size_t count;
} Texts;

/* Token t has row ids[t] of `stored`, or if that is negative, row ~ids[t] of `fresh`. */
typedef struct {
    const int16_t *stored, *fresh;
    const int32_t *ids;
} Gates;

/* What an LSTM's gradient needs of each token. `gates` comes in as the input's product. */
typedef struct {
    float *gates, *cells, *states;
} History;

/* Each is (tokens, tags), but for `path`. If `best` is not wanted, it may be `backward`. */
typedef struct {
    int32_t *path; /* NULL if only the probabilities are wanted */
    double *forward, *backward, *onward, *best;
} Decoding;

static inline size_t round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

/* How many 16-bit places a column takes, and so does a row that multiplies it. */
static inline size_t depth_of(Matrix matrix) {
    return matrix.has_8_bits ? round_up(matrix.rows, 4) / 2 : round_up(matrix.rows, 2);
}

/* Not by _mm_loadu_si32, which GCC 11.1 and 11.2 get wrong. */
static inline int32_t read_pair(const int16_t *values) {
    int32_t pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

typedef struct {
    const char *name;
    /* Those that return an int give 0, or -1 if memory runs out. */
    int (*pack)(const float *given, size_t rows, size_t columns, int is_transposed, int16_t *values,
                float *scales);
    int (*multiply)(const float *inputs, size_t count, Matrix matrix, const float *bias,
                    void *outputs, int as_gates);
    int (*recur)(Gates gates, Texts texts, Matrix recurrent, size_t direction, size_t directions,
                 float *states);
    int (*recur_forward)(History history, Texts texts, Matrix recurrent, int backwards);
    int (*recur_backward)(History history, Texts texts, Matrix transposed, int backwards,
                          const float *of_outputs, float *of_gates);
    /* `scores` has the rows of the transitions, then start, then end. `moves` is exp(scores). */
    void (*decode)(const float *emissions, Texts texts, size_t tags, const double *scores,
                   const double *moves, Decoding found);
    /* Adds each text's rows to its row of `sums`. */
    void (*sum_rows)(Rows rows, const int32_t *ids, Texts texts, float *sums);
} Kernels;

extern const Kernels AVX512, AVX2, SSE2, NEON;
