/* The network's kernels for AVX2. */

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED WITH_AVX2

INLINE __m256i repeat_pair(const int16_t *values) { return _mm256_set1_epi32(read_pair(values)); }

#define START(lane) __m256i left##lane = _mm256_setzero_si256(), right##lane = left##lane;
#define ADD(lane)                                                                       \
    if (lane < count) {                                                                 \
        __m256i pair = repeat_pair(rows + lane * depth + at);                           \
        left##lane = _mm256_add_epi32(left##lane, _mm256_madd_epi16(pair, left));       \
        right##lane = _mm256_add_epi32(right##lane, _mm256_madd_epi16(pair, right));    \
        __asm__("" : "+x"(left##lane), "+x"(right##lane)); /* keeps them in registers */ \
    }
#define STORE(lane)                                                                     \
    if (lane < count) {                                                                 \
        _mm256_storeu_si256((__m256i *)(sums + lane * stride), left##lane);             \
        _mm256_storeu_si256((__m256i *)(sums + lane * stride) + 1, right##lane);        \
    }

INLINE void multiply_panel(const int16_t *rows, int count, size_t depth, const int16_t *panel,
                           int32_t *sums, size_t stride) {
    EACH_LANE(START)
    for (size_t at = 0; at < depth; at += 2) {
        __m256i left = _mm256_loadu_si256((const __m256i *)(panel + at * PANEL));
        __m256i right = _mm256_loadu_si256((const __m256i *)(panel + at * PANEL) + 1);
        EACH_LANE(ADD)
    }
    EACH_LANE(STORE)
}

static VECTORISED void multiply_rows(const int16_t *rows, size_t count, Matrix matrix,
                                     int32_t *sums) {
    size_t depth = round_up(matrix.rows, 2), stride = round_up(matrix.columns, PANEL);
    for (size_t column = 0; column < stride; column += PANEL) {
        const int16_t *panel = matrix.values + column * depth;
        for (size_t row = 0; row < count; row += LANES) {
            const int16_t *from = rows + row * depth;
            int32_t *to = sums + row * stride + column;
            switch (count - row) {
            case 1: multiply_panel(from, 1, depth, panel, to, stride); break;
            case 2: multiply_panel(from, 2, depth, panel, to, stride); break;
            case 3: multiply_panel(from, 3, depth, panel, to, stride); break;
            case 4: multiply_panel(from, 4, depth, panel, to, stride); break;
            case 5: multiply_panel(from, 5, depth, panel, to, stride); break;
            default: multiply_panel(from, LANES, depth, panel, to, stride);
            }
        }
    }
}

#include "lstm.h"

const Network AVX2 = {multiply, recur};
