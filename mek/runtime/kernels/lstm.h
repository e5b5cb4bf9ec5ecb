/* Matrix products and the LSTM's recurrence. Sums are of integers, and so exact: a row's result
   never depends on the rows beside it.

   avx2.c and avx512.c each include this after their own `multiply_rows`, so that the compiler
   vectorises the rest at their width. Its rows are round_up(matrix.rows, 2) apart, and their sums
   round_up(matrix.columns, PANEL). */

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 8 * LANES }; /* rows that stay in the cache while the matrix streams past */

INLINE float clamp(float value, float limit) {
    value = value < limit ? value : limit;
    return value > -limit ? value : -limit;
}

INLINE int16_t to_16_bits(float value) { return (int16_t)(int32_t)rintf(clamp(value, INT16_MAX)); }

/* Returns what the row's 16-bit values must be multiplied by. */
INLINE float quantise(const float *row, size_t width, int16_t *values) {
    float squares = 1e-30f;
#pragma omp simd reduction(+ : squares)
    for (size_t at = 0; at < width; at++) squares += row[at] * row[at];
    float gain = LENGTH / sqrtf(squares);
    for (size_t at = 0; at < width; at++) values[at] = to_16_bits(row[at] * gain);
    return 1 / gain;
}

static VECTORISED int multiply(const float *inputs, size_t count, Matrix matrix, const float *bias,
                        void *outputs, int as_gates) {
    size_t depth = round_up(matrix.rows, 2), stride = round_up(matrix.columns, PANEL);
    size_t block = count < BLOCK ? count : BLOCK, width = matrix.columns;
    int16_t *rows = calloc(block * depth + 1, sizeof *rows);
    int32_t *sums = malloc((block * stride + 1) * sizeof *sums);
    float scales[BLOCK];
    int status = rows && sums ? 0 : -1;
    for (size_t first = 0; !status && first < count; first += block) {
        size_t taken = count - first < block ? count - first : block;
        for (size_t row = 0; row < taken; row++)
            scales[row] =
                quantise(inputs + (first + row) * matrix.rows, matrix.rows, rows + row * depth);
        multiply_rows(rows, taken, matrix, sums);
        for (size_t row = 0; row < taken; row++) {
            const int32_t *sum = sums + row * stride;
            size_t start = (first + row) * width;
            for (size_t at = 0; at < width; at++) {
                float value = sum[at] * scales[row] * matrix.scales[at] + bias[at];
                if (as_gates) ((int16_t *)outputs)[start + at] = to_16_bits(value * GATE_SCALE);
                else ((float *)outputs)[start + at] = value;
            }
        }
    }
    free(rows);
    free(sums);
    return status;
}

/* Lambert's continued fraction, cut off where its error is below 1e-5. */
INLINE float quick_tanh(float x) {
    x = clamp(x, 6.29f);
    float s = x * x;
    return x * (34459425 + s * (4729725 + s * (135135 + s * (990 + s)))) /
           (34459425 + s * (16216200 + s * (945945 + s * (13860 + s * 45))));
}

INLINE float quick_sigmoid(float x) { return 0.5f + 0.5f * quick_tanh(0.5f * x); }

/* One token's step. A state's values are within 1, so one `gain` suits every state. */
INLINE void update(const int32_t *restrict sums, const int16_t *restrict gates, Matrix recurrent,
                   float gain, float *restrict opened, float *restrict cell, float *restrict state,
                   int16_t *restrict state_in_16_bits) {
    size_t units = recurrent.rows;
    float shrink = 1 / gain;
    for (size_t at = 0; at < 4 * units; at++)
        opened[at] = sums[at] * shrink * recurrent.scales[at] + gates[at] * (1.0f / GATE_SCALE);
    for (size_t at = 0; at < units; at++)
        cell[at] = quick_sigmoid(opened[units + at]) * cell[at] +
                   quick_sigmoid(opened[at]) * quick_tanh(opened[2 * units + at]);
    for (size_t at = 0; at < units; at++)
        state[at] = quick_sigmoid(opened[3 * units + at]) * quick_tanh(cell[at]);
    for (size_t at = 0; at < units; at++) state_in_16_bits[at] = to_16_bits(state[at] * gain);
}

/* Each lane reads one text, and takes the next when it is done. So nothing is padded. */
static VECTORISED int recur(Gates gates, Texts texts, Matrix recurrent, size_t direction,
                     size_t directions, float *states) {
    size_t units = recurrent.rows, depth = round_up(units, 2), stride = round_up(4 * units, PANEL);
    int16_t *rows = calloc(LANES * depth, sizeof *rows);
    int32_t *sums = malloc(LANES * stride * sizeof *sums);
    float *cells = malloc((LANES + 4) * units * sizeof *cells);
    float gain = LENGTH / sqrtf(units);
    int64_t token[LANES], stop[LANES], step = direction ? -1 : 1;
    size_t lanes = 0, text = 0;
    int status = rows && sums && cells ? 0 : -1;
    while (!status) {
        for (; lanes < LANES && text < texts.count; text++) {
            int64_t start = texts.edges[text], end = texts.edges[text + 1];
            if (start == end) continue;
            token[lanes] = direction ? end - 1 : start;
            stop[lanes] = direction ? start - 1 : end;
            memset(rows + lanes * depth, 0, depth * sizeof *rows);
            memset(cells + lanes * units, 0, units * sizeof *cells);
            lanes++;
        }
        if (!lanes) break;

        const int16_t *given[LANES];
        for (size_t lane = 0; lane < lanes; lane++) {
            int32_t id = gates.ids[token[lane]];
            size_t row = (size_t)(id < 0 ? ~id : id) * directions + direction;
            given[lane] = (id < 0 ? gates.fresh : gates.stored) + row * 4 * units;
            for (size_t at = 0; at < 4 * units; at += 32) __builtin_prefetch(given[lane] + at);
        }
        multiply_rows(rows, lanes, recurrent, sums);
        for (size_t lane = lanes; lane--;) {
            update(sums + lane * stride, given[lane], recurrent, gain, cells + LANES * units,
                   cells + lane * units, states + (token[lane] * directions + direction) * units,
                   rows + lane * depth);
            if ((token[lane] += step) != stop[lane] || lane == --lanes) continue;
            token[lane] = token[lanes];
            stop[lane] = stop[lanes];
            memcpy(rows + lane * depth, rows + lanes * depth, depth * sizeof *rows);
            memcpy(cells + lane * units, cells + lanes * units, units * sizeof *cells);
        }
    }
    free(rows);
    free(sums);
    free(cells);
    return status;
}
