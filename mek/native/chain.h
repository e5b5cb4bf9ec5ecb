/* Viterbi and forward-backward, a text at a time. */

#define LOWEST_EMISSION (-100.0)

/* Returns the tag at which `best` and every `stride`th of `added` have the highest sum. */
static int32_t best_tag(const double *best, const double *added, size_t stride, size_t tags) {
    size_t chosen = 0;
    for (size_t tag = 1; tag < tags; tag++)
        if (best[tag] + added[tag * stride] > best[chosen] + added[chosen * stride]) chosen = tag;
    return (int32_t)chosen;
}

static VECTORISED void viterbi(const float *emissions, size_t length, size_t tags,
                               const double *restrict scores, double *best, int32_t *path) {
    for (size_t time = 0; time < length; time++) {
        double *restrict now = best + time * tags;
        for (size_t to = 0; to < tags; to++) now[to] = time ? -INFINITY : scores[tags * tags + to];
        for (size_t from = 0; time && from < tags; from++) {
            double before = best[(time - 1) * tags + from];
            for (size_t to = 0; to < tags; to++) {
                double arrival = before + scores[from * tags + to];
                now[to] = arrival > now[to] ? arrival : now[to];
            }
        }
        for (size_t to = 0; to < tags; to++) now[to] += emissions[time * tags + to];
    }
    path[length - 1] = best_tag(best + (length - 1) * tags, scores + (tags + 1) * tags, 1, tags);
    for (size_t time = length - 1; time; time--)
        path[time - 1] = best_tag(best + (time - 1) * tags, scores + path[time], tags, tags);
}

static inline VECTORISED double dot(const double *first, const double *second, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t at = 0; at < count; at++) sum += first[at] * second[at];
    return sum;
}

/* Leaves each token's scaled weights in `weights`. */
static VECTORISED void go_forward(const float *emissions, size_t length, size_t tags,
                                  const double *restrict moves, double *forward, double *weights) {
    for (size_t time = 0; time < length; time++) {
        double *restrict now = forward + time * tags, *restrict weight = weights + time * tags;
        const float *emission = emissions + time * tags;
        double highest = emission[0];
        for (size_t to = 1; to < tags; to++) highest = emission[to] > highest ? emission[to] : highest;
        for (size_t to = 0; to < tags; to++) {
            double shifted = emission[to] - highest;
            weight[to] = exp(shifted > LOWEST_EMISSION ? shifted : LOWEST_EMISSION);
            now[to] = time ? 0 : moves[tags * tags + to];
        }
        for (size_t from = 0; time && from < tags; from++) {
            double before = forward[(time - 1) * tags + from];
            for (size_t to = 0; to < tags; to++) now[to] += before * moves[from * tags + to];
        }
        double scale = 1 / dot(now, weight, tags);
        for (size_t to = 0; to < tags; to++) now[to] *= weight[to] *= scale;
    }
}

/* `onward` comes in holding the scaled weights. */
static VECTORISED void go_backward(size_t length, size_t tags, const double *moves,
                                   const double *forward, double *backward, double *onward) {
    const double *end = moves + (tags + 1) * tags;
    double total = dot(forward + (length - 1) * tags, end, tags);
    for (size_t time = length; time--;) {
        for (size_t from = 0; from < tags; from++) {
            double rest = time == length - 1
                              ? end[from] / total
                              : dot(moves + from * tags, onward + (time + 1) * tags, tags);
            backward[time * tags + from] = rest;
            onward[time * tags + from] *= rest;
        }
    }
}

static void decode(const float *emissions, Texts texts, size_t tags, const double *scores,
                   const double *moves, Decoding found) {
    for (size_t text = 0; text < texts.count; text++) {
        size_t start = texts.edges[text], length = texts.edges[text + 1] - start, at = start * tags;
        if (!length) continue;
        if (found.path)
            viterbi(emissions + at, length, tags, scores, found.best + at, found.path + start);
        go_forward(emissions + at, length, tags, moves, found.forward + at, found.onward + at);
        go_backward(length, tags, moves, found.forward + at, found.backward + at, found.onward + at);
    }
}
