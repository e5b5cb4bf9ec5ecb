/* One direction of an LSTM in training: its recurrence, and the gradient of that. */

/* The texts that are long enough for one time step, with room for their product. */
typedef struct {
    size_t count, *texts, *tokens;
    int16_t *rows;
    int32_t *sums;
    float *scales;
} Step;

static int open_step(Step *step, Texts texts, Matrix matrix) {
    size_t most = texts.count + 1;
    *step = (Step){0, malloc(most * sizeof(size_t)), malloc(most * sizeof(size_t)),
                   calloc(most * round_up(matrix.rows, 2), sizeof(int16_t)),
                   calloc(most * round_up(matrix.columns, PANEL), sizeof(int32_t)),
                   calloc(most, sizeof(float))};
    return step->texts && step->tokens && step->rows && step->sums && step->scales ? 0 : -1;
}

static void close_step(Step step) {
    free(step.texts);
    free(step.tokens);
    free(step.rows);
    free(step.sums);
    free(step.scales);
}

static size_t go_to_time(Step *step, Texts texts, int64_t time, int backwards) {
    step->count = 0;
    for (size_t text = 0; text < texts.count; text++) {
        int64_t start = texts.edges[text], end = texts.edges[text + 1];
        if (time >= end - start) continue;
        step->texts[step->count] = text;
        step->tokens[step->count++] = backwards ? end - 1 - time : start + time;
    }
    return step->count;
}

INLINE void open_gates(size_t units, float *restrict gates, const float *restrict cell_before,
                       float *restrict cell, float *restrict state) {
    for (size_t at = 0; at < 2 * units; at++) gates[at] = quick_sigmoid(gates[at]);
    for (size_t at = 2 * units; at < 3 * units; at++) gates[at] = quick_tanh(gates[at]);
    for (size_t at = 3 * units; at < 4 * units; at++) gates[at] = quick_sigmoid(gates[at]);
    for (size_t at = 0; at < units; at++) {
        cell[at] = gates[units + at] * cell_before[at] + gates[at] * gates[2 * units + at];
        state[at] = gates[3 * units + at] * quick_tanh(cell[at]);
    }
}

static VECTORISED int recur_forward(History history, Texts texts, Matrix recurrent, int backwards) {
    size_t units = recurrent.rows, depth = round_up(units, 2), stride = round_up(4 * units, PANEL);
    float *zeros = calloc(units, sizeof *zeros);
    Step step;
    int status = open_step(&step, texts, recurrent) || !zeros ? -1 : 0;
    ptrdiff_t to_before = backwards ? (ptrdiff_t)units : -(ptrdiff_t)units;
    for (int64_t time = 0; !status && go_to_time(&step, texts, time, backwards); time++) {
        for (size_t lane = 0; time && lane < step.count; lane++)
            step.scales[lane] = quantise(history.states + step.tokens[lane] * units + to_before,
                                         units, step.rows + lane * depth);
        if (time) multiply_rows(step.rows, step.count, recurrent, step.sums);
        for (size_t lane = 0; lane < step.count; lane++) {
            size_t start = step.tokens[lane] * units;
            float *restrict gates = history.gates + 4 * start, *cell = history.cells + start;
            float scale = step.scales[lane];
            for (size_t at = 0; at < 4 * units; at++)
                gates[at] += step.sums[lane * stride + at] * scale * recurrent.scales[at];
            open_gates(units, gates, time ? cell + to_before : zeros, cell, history.states + start);
        }
    }
    close_step(step);
    free(zeros);
    return status;
}

/* The arrays named `of_…` hold the loss's gradients. `of_cell` moves on to the cell before. */
INLINE void differentiate(size_t units, const float *restrict gates, const float *restrict cell,
                          const float *restrict cell_before, const float *restrict of_output,
                          const float *restrict of_state, float *restrict of_cell,
                          float *restrict of_gates) {
#pragma omp simd
    for (size_t at = 0; at < units; at++) {
        float i = gates[at], f = gates[units + at];
        float c = gates[2 * units + at], o = gates[3 * units + at];
        float squashed = quick_tanh(cell[at]), by_state = of_output[at] + of_state[at];
        float by_cell = of_cell[at] + by_state * o * (1 - squashed * squashed);
        of_gates[at] = by_cell * c * i * (1 - i);
        of_gates[units + at] = by_cell * cell_before[at] * f * (1 - f);
        of_gates[2 * units + at] = by_cell * i * (1 - c * c);
        of_gates[3 * units + at] = by_state * squashed * o * (1 - o);
        of_cell[at] = by_cell * f;
    }
}

static VECTORISED int recur_backward(History history, Texts texts, Matrix transposed, int backwards,
                                     const float *of_outputs, float *of_gates) {
    size_t units = transposed.columns, stride = round_up(units, PANEL);
    float *zeros = calloc((2 * texts.count + 1) * units, sizeof *zeros);
    Step step;
    int status = open_step(&step, texts, transposed) || !zeros ? -1 : 0;
    ptrdiff_t to_before = backwards ? (ptrdiff_t)units : -(ptrdiff_t)units;
    int64_t time = 0;
    while (!status && go_to_time(&step, texts, time, backwards)) time++;
    while (time--) {
        float *of_states = zeros + units, *of_cells = of_states + texts.count * units;
        go_to_time(&step, texts, time, backwards);
        for (size_t lane = 0; lane < step.count; lane++) {
            size_t start = step.tokens[lane] * units, own = step.texts[lane] * units;
            const float *cell = history.cells + start;
            differentiate(units, history.gates + 4 * start, cell, time ? cell + to_before : zeros,
                          of_outputs + start, of_states + own, of_cells + own, of_gates + 4 * start);
            step.scales[lane] =
                quantise(of_gates + 4 * start, 4 * units, step.rows + lane * 4 * units);
        }
        if (time) multiply_rows(step.rows, step.count, transposed, step.sums);
        for (size_t lane = 0; time && lane < step.count; lane++) {
            float *restrict of_state = of_states + step.texts[lane] * units;
            float scale = step.scales[lane];
            for (size_t at = 0; at < units; at++)
                of_state[at] = step.sums[lane * stride + at] * scale * transposed.scales[at];
        }
    }
    close_step(step);
    free(zeros);
    return status;
}
