/* Prediction's inner loops. Each has a NumPy twin where it is called.

   They are written once. Each instruction set has a file that includes loops.h, after it defines:

   VECTORISED    lets a function use the set, so that the module still loads without it;
   Integers      a vector of 32-bit integers, each of which may be a pair of 16-bit ones;
   VECTORS       how many of those a row of sums has: with LANES rows, they fill the registers;
   add_products  which multiplies pairs and adds them to sums. ARM has its own `Sums` and `totals`. */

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
    GATE_SCALE = 1024, /* gates are 16-bit fixed point; past 32, any gate is saturated */
};

/* A matrix in 16 bits, as (panels, pairs of rows, PANEL, 2), with a scale for each column. */
typedef struct {
    const int16_t *values;
    const float *scales;
    size_t rows, columns;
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

/* Each is (tokens, tags), but for `path`. If `best` is not wanted, it may be `backward`. */
typedef struct {
    int32_t *path;
    double *forward, *backward, *onward, *best;
} Decoding;

static inline size_t round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

/* Not by _mm_loadu_si32, which GCC 11.1 and 11.2 get wrong. */
static inline int32_t read_pair(const int16_t *values) {
    int32_t pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

typedef struct {
    const char *name;
    /* Each of these two returns 0, or -1 if memory runs out. */
    int (*multiply)(const float *inputs, size_t count, Matrix matrix, const float *bias,
                    void *outputs, int as_gates);
    int (*recur)(Gates gates, Texts texts, Matrix recurrent, size_t direction, size_t directions,
                 float *states);
    /* `scores` has the rows of the transitions, then start, then end. `moves` is exp(scores). */
    void (*decode)(const float *emissions, Texts texts, size_t tags, const double *scores,
                   const double *moves, Decoding found);
    /* Adds each text's rows to its row of `sums`. */
    void (*sum_rows)(Rows rows, const int32_t *ids, Texts texts, float *sums);
} Kernels;

extern const Kernels AVX512, AVX2, SSE2, NEON;
