/* Sums of chosen rows of a table. */

INLINE void add_row(Rows rows, size_t id, float *restrict sum) {
    if (rows.has_8_bits) {
        const int8_t *row = (const int8_t *)rows.values + id * (rows.width + sizeof(float));
        float scale;
        memcpy(&scale, row + rows.width, sizeof scale);
        for (size_t at = 0; at < rows.width; at++) sum[at] += row[at] * scale;
    } else {
        const float *row = (const float *)rows.values + id * rows.width;
        for (size_t at = 0; at < rows.width; at++) sum[at] += row[at];
    }
}

static VECTORISED void sum_rows(Rows rows, const int32_t *ids, Texts texts, float *sums) {
    for (size_t text = 0; text < texts.count; text++)
        for (int64_t token = texts.edges[text]; token < texts.edges[text + 1]; token++)
            add_row(rows, ids[token], sums + text * rows.width);
}
