/* The LSTM's recurrence. */

/* Lambert's continued fraction, cut off where its error is below 1e-5. */
INLINE float quick_tanh(float x) {
    x = clamp(x, 6.29f);
    float s = x * x;
    return x * (34459425.f + s * (4729725 + s * (135135 + s * (990 + s)))) /
           (34459425.f + s * (16216200 + s * (945945 + s * (13860 + s * 45))));
}

INLINE float quick_sigmoid(float x) { return 0.5f + 0.5f * quick_tanh(0.5f * x); }

/* A text that is being read. */
typedef struct {
    int64_t token, stop;
    float scale;    /* of its last state, as integers */
    int32_t excess; /* what BYTE_OFFSET adds to each of its sums */
} Lane;

/* Rounding may lengthen a row, by up to half a unit in each place. */
INLINE void keep_in_8_bits(const float *state, size_t units, int8_t *restrict row, Lane *lane) {
    float gain = clamp((BYTE_LENGTH - sqrtf(units) / 2) / length_of(state, units), INT8_MAX);
    int32_t total = 0;
    for (size_t at = 0; at < units; at++) total += row[at] = (int8_t)to_16_bits(state[at] * gain);
    lane->scale = 1 / gain;
    lane->excess = BYTE_OFFSET * total;
}

/* A state's values are within 1, so one gain suits every state. */
INLINE void keep_in_16_bits(const float *state, size_t units, int16_t *restrict row, Lane *lane) {
    float gain = LENGTH / sqrtf(units);
    for (size_t at = 0; at < units; at++) row[at] = to_16_bits(state[at] * gain);
    lane->scale = 1 / gain;
}

/* One token's step. */
INLINE void update(int32_t *restrict sums, const int16_t *restrict gates, Matrix recurrent,
                   Lane *lane, float *restrict opened, float *restrict cell, float *restrict state,
                   int16_t *restrict row) {
    size_t units = recurrent.rows;
    Lane last = *lane;
    for (size_t at = 0; recurrent.has_8_bits && at < 4 * units; at++)
        sums[at] = (int16_t)(sums[at] - last.excess);
    for (size_t at = 0; at < 4 * units; at++)
        opened[at] = sums[at] * last.scale * recurrent.scales[at] + gates[at] * (1.0f / GATE_SCALE);
    for (size_t at = 0; at < units; at++)
        cell[at] = quick_sigmoid(opened[units + at]) * cell[at] +
                   quick_sigmoid(opened[at]) * quick_tanh(opened[2 * units + at]);
    for (size_t at = 0; at < units; at++)
        state[at] = quick_sigmoid(opened[3 * units + at]) * quick_tanh(cell[at]);
    if (recurrent.has_8_bits) keep_in_8_bits(state, units, (int8_t *)row, lane);
    else keep_in_16_bits(state, units, row, lane);
}

/* Each lane reads one text, and takes the next when it is done. So nothing is padded. */
static VECTORISED int recur(Gates gates, Texts texts, Matrix recurrent, size_t direction,
                            size_t directions, float *states) {
    size_t units = recurrent.rows, depth = depth_of(recurrent), stride = round_up(4 * units, PANEL);
    int16_t *rows = calloc(LANES * depth, sizeof *rows);
    int32_t *sums = malloc(LANES * stride * sizeof *sums);
    float *cells = malloc((LANES + 4) * units * sizeof *cells);
    Lane reading[LANES];
    int64_t step = direction ? -1 : 1;
    size_t lanes = 0, text = 0;
    int status = rows && sums && cells ? 0 : -1;
    while (!status) {
        for (; lanes < LANES && text < texts.count; text++) {
            int64_t start = texts.edges[text], end = texts.edges[text + 1];
            if (start == end) continue;
            reading[lanes] = direction ? (Lane){end - 1, start - 1} : (Lane){start, end};
            memset(rows + lanes * depth, 0, depth * sizeof *rows);
            memset(cells + lanes * units, 0, units * sizeof *cells);
            lanes++;
        }
        if (!lanes) break;

        const int16_t *given[LANES];
        for (size_t lane = 0; lane < lanes; lane++) {
            int32_t id = gates.ids[reading[lane].token];
            size_t row = (size_t)(id < 0 ? ~id : id) * directions + direction;
            given[lane] = (id < 0 ? gates.fresh : gates.stored) + row * 4 * units;
            for (size_t at = 0; at < 4 * units; at += 32) __builtin_prefetch(given[lane] + at);
        }
        multiply_rows(rows, lanes, recurrent, sums);
        for (size_t lane = lanes; lane--;) {
            Lane *own = reading + lane;
            update(sums + lane * stride, given[lane], recurrent, own, cells + LANES * units,
                   cells + lane * units, states + (own->token * directions + direction) * units,
                   rows + lane * depth);
            if ((own->token += step) != own->stop || lane == --lanes) continue;
            *own = reading[lanes];
            memcpy(rows + lane * depth, rows + lanes * depth, depth * sizeof *rows);
            memcpy(cells + lane * units, cells + lanes * units, units * sizeof *cells);
        }
    }
    free(rows);
    free(sums);
    free(cells);
    return status;
}
