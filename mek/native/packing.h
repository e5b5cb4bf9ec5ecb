/* Turns a matrix of floats into the 16-bit `Matrix` that the products read. */

static VECTORISED int pack_columns(const float *restrict given, size_t rows, size_t columns,
                                   int16_t *restrict values, float *restrict scales) {
    size_t depth = round_up(rows, 2), stride = round_up(columns, PANEL);
    float *gains = calloc(3 * stride + 1, sizeof *gains);
    if (!gains) return -1;
    for (size_t row = 0; row < rows; row++)
        for (size_t at = 0; at < columns; at++)
            gains[at] += given[row * columns + at] * given[row * columns + at];
    for (size_t at = 0; at < columns; at++) {
        gains[at] = LENGTH / sqrtf(gains[at] + LEAST_SQUARES);
        scales[at] = 1 / gains[at];
    }
    int16_t *restrict pairs = (int16_t *)(gains + stride);
    const float *zeros = gains + 2 * stride;
    for (size_t row = 0; row < rows; row += 2) {
        const float *first = given + row * columns, *second = row + 1 < rows ? first + columns : zeros;
        for (size_t at = 0; at < columns; at++) {
            pairs[2 * at] = to_16_bits(first[at] * gains[at]);
            pairs[2 * at + 1] = to_16_bits(second[at] * gains[at]);
        }
        for (size_t at = 0; at < stride; at += PANEL)
            memcpy(values + at * depth + row * PANEL, pairs + 2 * at, 2 * PANEL * sizeof *pairs);
    }
    free(gains);
    return 0;
}

/* As `pack_columns`, when each column is given as a row. */
static VECTORISED int pack_rows(const float *given, size_t rows, size_t columns, int16_t *values,
                                float *scales) {
    size_t depth = round_up(rows, 2);
    int16_t *panel = malloc(PANEL * depth * sizeof *panel);
    if (!panel) return -1;
    for (size_t first = 0; first < columns; first += PANEL, values += PANEL * depth) {
        memset(panel, 0, PANEL * depth * sizeof *panel);
        for (size_t at = first; at < first + PANEL && at < columns; at++)
            scales[at] = quantise(given + at * rows, rows, panel + (at - first) * depth);
        for (size_t row = 0; row < depth; row += 2)
            for (size_t at = 0; at < PANEL; at++)
                memcpy(values + row * PANEL + 2 * at, panel + at * depth + row, 2 * sizeof *panel);
    }
    free(panel);
    return 0;
}

static int pack(const float *given, size_t rows, size_t columns, int is_transposed, int16_t *values,
                float *scales) {
    return (is_transposed ? pack_rows : pack_columns)(given, rows, columns, values, scales);
}
