/* Matrix products of 16-bit or 8-bit integers. Their sums are exact, so a row's result never
   depends on the rows beside it. */

enum {
    COLUMNS = sizeof(Integers) / sizeof(int32_t), /* of the matrix, in one vector */
    BLOCK = 8 * LANES, /* rows that stay in the cache while the matrix streams past */
};

#define LEAST_SQUARES 1e-30f /* so that zeros have a scale too */
#define UNROLLED _Pragma("GCC unroll 8")

/* Multiplies `count` rows by VECTORS vectors of columns, with every sum in a register. */
INLINE void multiply_tile(const int16_t *rows, int count, size_t depth, const int16_t **weights,
                          const size_t *columns, int32_t *out, size_t stride, int has_8_bits) {
    Sums sums[LANES][VECTORS];
    UNROLLED for (int lane = 0; lane < count; lane++)
        UNROLLED for (int part = 0; part < VECTORS; part++) sums[lane][part] = (Sums){0};
    for (size_t at = 0; at < depth; at += 2) {
        Integers pairs[VECTORS];
        UNROLLED for (int part = 0; part < VECTORS; part++)
            pairs[part] = *(const Integers *)(weights[part] + at * PANEL);
        UNROLLED for (int lane = 0; lane < count; lane++) {
            Integers inputs = (Integers){0} + read_pair(rows + lane * depth + at);
            UNROLLED for (int part = 0; part < VECTORS; part++)
                sums[lane][part] = has_8_bits ? add_bytes(sums[lane][part], inputs, pairs[part])
                                              : add_products(sums[lane][part], inputs, pairs[part]);
        }
    }
    UNROLLED for (int lane = 0; lane < count; lane++)
        UNROLLED for (int part = 0; part < VECTORS; part++)
            *(Integers *)(out + lane * stride + columns[part]) =
                has_8_bits ? byte_totals(sums[lane][part]) : totals(sums[lane][part]);
}

INLINE void multiply_tiles(const int16_t *rows, size_t count, Matrix matrix, int32_t *sums,
                           int has_8_bits) {
    size_t depth = depth_of(matrix), stride = round_up(matrix.columns, PANEL);
    for (size_t first = 0; first < stride; first += VECTORS * COLUMNS) {
        const int16_t *weights[VECTORS];
        size_t columns[VECTORS];
        for (size_t part = 0; part < VECTORS; part++) {
            size_t column = first + part * COLUMNS;
            if (column >= stride) column = stride - COLUMNS; /* the last ones are done again */
            columns[part] = column;
            weights[part] = matrix.values + column / PANEL * PANEL * depth + column % PANEL * 2;
        }
        for (size_t row = 0; row < count; row += LANES) {
            const int16_t *from = rows + row * depth;
            int32_t *to = sums + row * stride;
            switch (count - row) {
            case 1: multiply_tile(from, 1, depth, weights, columns, to, stride, has_8_bits); break;
            case 2: multiply_tile(from, 2, depth, weights, columns, to, stride, has_8_bits); break;
            case 3: multiply_tile(from, 3, depth, weights, columns, to, stride, has_8_bits); break;
            case 4: multiply_tile(from, 4, depth, weights, columns, to, stride, has_8_bits); break;
            case 5: multiply_tile(from, 5, depth, weights, columns, to, stride, has_8_bits); break;
            default: multiply_tile(from, LANES, depth, weights, columns, to, stride, has_8_bits);
            }
        }
    }
}

/* Rows are depth_of(matrix) apart, and their sums round_up(matrix.columns, PANEL). */
static VECTORISED void multiply_rows(const int16_t *rows, size_t count, Matrix matrix,
                                     int32_t *sums) {
    if (matrix.has_8_bits) multiply_tiles(rows, count, matrix, sums, 1);
    else multiply_tiles(rows, count, matrix, sums, 0);
}

INLINE float clamp(float value, float limit) {
    value = value < limit ? value : limit;
    return value > -limit ? value : -limit;
}

/* A float this large has no fraction, so adding it rounds. SSE2 could not vectorise `rintf`. */
INLINE int16_t to_16_bits(float value) {
    return (int16_t)(int32_t)(clamp(value, INT16_MAX) + 0x1.8p23f - 0x1.8p23f);
}

INLINE float length_of(const float *row, size_t width) {
    float squares = LEAST_SQUARES;
#pragma omp simd reduction(+ : squares)
    for (size_t at = 0; at < width; at++) squares += row[at] * row[at];
    return sqrtf(squares);
}

/* Returns what the row's 16-bit values must be multiplied by. */
INLINE float quantise(const float *row, size_t width, int16_t *values) {
    float gain = LENGTH / length_of(row, width);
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
