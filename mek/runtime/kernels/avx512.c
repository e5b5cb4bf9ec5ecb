/* The network's kernels for AVX-512, whose VNNI multiplies and adds in one instruction. */

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vl,avx512vnni")))

enum { PANELS = 4 }; /* at once: with LANES, they fill the registers */

#define EACH_PANEL(step, lane) step(lane, 0) step(lane, 1) step(lane, 2) step(lane, 3)
#define LOAD(_, panel) __m512i weights##panel = _mm512_loadu_si512(panels[panel] + at * PANEL);
#define START_ONE(lane, panel) __m512i sum##lane##panel = _mm512_setzero_si512();
#define START(lane) EACH_PANEL(START_ONE, lane)
/* In assembly, since GCC would copy every sum to another register and back. */
#define ADD_ONE(lane, panel) \
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum##lane##panel) : "v"(pair), "v"(weights##panel));
#define ADD(lane)                                                              \
    if (lane < count) {                                                        \
        __m512i pair = _mm512_set1_epi32(read_pair(rows + lane * depth + at)); \
        EACH_PANEL(ADD_ONE, lane)                                              \
    }
#define STORE_ONE(lane, panel) \
    _mm512_storeu_si512(sums + lane * stride + columns[panel], sum##lane##panel);
#define STORE(lane) \
    if (lane < count) { EACH_PANEL(STORE_ONE, lane) }

INLINE void multiply_panels(const int16_t *rows, int count, size_t depth, const int16_t **panels,
                            const size_t *columns, int32_t *sums, size_t stride) {
    EACH_LANE(START)
    for (size_t at = 0; at < depth; at += 2) {
        EACH_PANEL(LOAD, _)
        EACH_LANE(ADD)
    }
    EACH_LANE(STORE)
}

static VECTORISED void multiply_rows(const int16_t *rows, size_t count, Matrix matrix,
                                     int32_t *sums) {
    size_t depth = round_up(matrix.rows, 2), stride = round_up(matrix.columns, PANEL);
    for (size_t first = 0; first < stride; first += PANELS * PANEL) {
        const int16_t *panels[PANELS];
        size_t columns[PANELS];
        for (size_t at = 0; at < PANELS; at++) { /* past the end, the last panel is done again */
            columns[at] = first + at * PANEL < stride ? first + at * PANEL : stride - PANEL;
            panels[at] = matrix.values + columns[at] * depth;
        }
        for (size_t row = 0; row < count; row += LANES) {
            const int16_t *from = rows + row * depth;
            int32_t *to = sums + row * stride;
            switch (count - row) {
            case 1: multiply_panels(from, 1, depth, panels, columns, to, stride); break;
            case 2: multiply_panels(from, 2, depth, panels, columns, to, stride); break;
            case 3: multiply_panels(from, 3, depth, panels, columns, to, stride); break;
            case 4: multiply_panels(from, 4, depth, panels, columns, to, stride); break;
            case 5: multiply_panels(from, 5, depth, panels, columns, to, stride); break;
            default: multiply_panels(from, LANES, depth, panels, columns, to, stride);
            }
        }
    }
}

#include "lstm.h"

const Network AVX512 = {multiply, recur};
