/* The LSTM's recurrence. */

/* Lambert's continued fraction, cut off where its error is below 1e-5. */
INLINE float quick_tanh(float x) {
    x = clamp(x, 6.29f);
    float s = x * x;
    return x * (34459425.f + s * (4729725 + s * (135135 + s * (990 + s)))) /
           (34459425.f + s * (16216200 + s * (945945 + s * (13860 + s * 45))));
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
