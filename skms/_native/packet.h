/* A packet of queries descends the tree together, one query per vector lane.
 *
 * Lanes never mix and meet the sources in one order, so a query's result does not depend on its
 * companions. Distances are sums of squared differences, which stay exact far from the origin.
 * simd.h includes this file once per instruction set, and defines the capitalised names.
 */
#define LANES (2 * WIDTH)
#define HALVES(h) for (int h = 0; h < 2; h++)

/* Transposes the queries `rows[0:count]` into `q`. Spare lanes repeat the last one. */
TARGET static inline void NAME(load)(VEC *q, const double *queries, const int32_t *rows, int count,
                                     int64_t d) {
    for (int lane = 0; lane < LANES; lane++) {
        const double *query = queries + rows[lane < count ? lane : count - 1] * d;
        for (int64_t c = 0; c < d; c++) LANE(q + 2 * c, lane) = query[c];
    }
}

/* Whether some lane's squared distance to a node's box, times `factor`, is within its `limit`. */
TARGET static inline int NAME(reaches)(const Sources *s, int32_t node, const VEC *q, double factor,
                                       const VEC *limit) {
    const double *low = s->boxes + 2 * s->d * node, *high = low + s->d;
    VEC a = SPLAT(0.0), b = a;
    for (int64_t c = 0; c < s->d; c++) {
        VEC lo = SPLAT(low[c]), hi = SPLAT(high[c]);
        VEC ga = q[2 * c] - VMIN(VMAX(q[2 * c], lo), hi);
        VEC gb = q[2 * c + 1] - VMIN(VMAX(q[2 * c + 1], lo), hi);
        a = FMA(ga, ga, a);
        b = FMA(gb, gb, b);
    }
    return ANY_LE(a * SPLAT(factor), limit[0]) | ANY_LE(b * SPLAT(factor), limit[1]);
}

/* Squared distances to a leaf's points, four at a time to keep eight sums in registers. */
TARGET static inline void NAME(distances)(const Sources *s, const Node *leaf, const VEC *q,
                                          VEC *out) {
    const int64_t d = s->d;
    const int32_t last = leaf->stop - 1;
    for (int32_t j = leaf->start; j <= last; j += 4, out += 8) {
#define START(i) \
    const double *p##i = s->points + (j + i < last ? j + i : last) * d; \
    VEC a##i = SPLAT(TINY), b##i = a##i;
#define ADD(i) { \
    VEC x = SPLAT(p##i[c]), ga = qa - x, gb = qb - x; \
    a##i = FMA(ga, ga, a##i); b##i = FMA(gb, gb, b##i); }
#define STORE(i) out[2 * i] = a##i; out[2 * i + 1] = b##i;
        START(0) START(1) START(2) START(3)
        for (int64_t c = 0; c < d; c++) {
            VEC qa = q[2 * c], qb = q[2 * c + 1];
            ADD(0) ADD(1) ADD(2) ADD(3)
        }
        STORE(0) STORE(1) STORE(2) STORE(3)
    }
}

/* exp(-u / 2) for 0 <= u <= 36, to 2e-12: a Taylor polynomial of a 64th root, squared six times. */
TARGET static inline VEC NAME(bell)(VEC u) {
    VEC x = u * SPLAT(-1.0 / 128), p = SPLAT(1.0 / 3628800);
#define TERM(factorial) p = FMA(p, x, SPLAT(1.0 / factorial));
    TERM(362880) TERM(40320) TERM(5040) TERM(720) TERM(120) TERM(24) TERM(6) TERM(2) TERM(1) TERM(1)
    p *= p; p *= p; p *= p; p *= p; p *= p;
    return p * p;
}

/* One mean-shift step of the queries `rows[0:n]`, whose inverse bandwidths are `inverse`.
 * Writes each one's displacement, the mass under its kernel, and that mass's second moment. */
TARGET static inline void NAME(shift)(const Sources *s, const double *queries,
                                      const double *inverse, const int32_t *rows, int64_t n,
                                      Scratch *scratch, double *step, double *total,
                                      double *moment) {
    const int64_t d = s->d;
    VEC *q = (VEC *)scratch->work, *pull = q + 2 * d;
    const VEC zero = SPLAT(0.0), cutoff = SPLAT(s->cutoff);
    for (; n > 0; n -= LANES, rows += LANES) {
        const int count = n < LANES ? (int)n : LANES;
        VEC scale[2], limit[2], sum[2] = {zero, zero}, second[2] = {zero, zero};
        NAME(load)(q, queries, rows, count, d);
        NAME(load)(scale, inverse, rows, count, 1);
        HALVES(h) limit[h] = SPLAT(s->cutoff * (1 + 1e-9)) / scale[h];
        for (int64_t c = 0; c < 2 * d; c++) pull[c] = zero;

        int32_t *top = scratch->stack;
        *top++ = 0;
        while (top > scratch->stack) {
            const int32_t at = *--top;
            const Node *node = s->nodes + at;
            if (!NAME(reaches)(s, at, q, node->min_inverse, limit)) continue;
            if (node->right) {
                *top++ = node->right;
                *top++ = at + 1;
                continue;
            }
            VEC w[2 * LEAF_SIZE];
            const double *point[LEAF_SIZE];
            int32_t near[LEAF_SIZE], n_near = 0;
            NAME(distances)(s, node, q, w);
            for (int32_t i = 0; i < node->stop - node->start; i++) {
                VEC factor = SPLAT(s->inverse[node->start + i]);
                near[n_near] = i;
                n_near += (ANY_LE(w[2 * i] * factor, limit[0]) |
                           ANY_LE(w[2 * i + 1] * factor, limit[1])) != 0;
            }
            for (int32_t i = 0; i < n_near; i++) {
                const int32_t j = node->start + near[i];
                point[i] = s->points + j * d;
                HALVES(h) {
                    VEC squared = w[2 * near[i] + h], u = squared * SPLAT(s->inverse[j]) * scale[h];
                    /* A point on the rim counts as inside, whatever the rounding. */
                    VEC k = s->gaussian ? NAME(bell)(VMIN(u, cutoff))
                                        : FMA(SPLAT(1 + 1e-10) - u, SPLAT(s->edge[j]), SPLAT(0.5));
                    k = WHERE_LE(u, cutoff, VMIN(VMAX(k, zero), SPLAT(1.0))) * SPLAT(s->mass[j]);
                    sum[h] += k;
                    second[h] = FMA(k, squared, second[h]);
                    w[2 * i + h] = k;
                }
            }
            for (int64_t c = 0; c < d && n_near; c += 2) {
                const int64_t e = c + 1 < d ? c + 1 : c; /* two columns hide the sums' latency */
                VEC ca = pull[2 * c], cb = pull[2 * c + 1], ea = pull[2 * e], eb = pull[2 * e + 1];
                for (int32_t i = 0; i < n_near; i++) {
                    VEC x = SPLAT(point[i][c]), y = SPLAT(point[i][e]);
                    ca = FMA(w[2 * i], x - q[2 * c], ca);
                    cb = FMA(w[2 * i + 1], x - q[2 * c + 1], cb);
                    ea = FMA(w[2 * i], y - q[2 * e], ea);
                    eb = FMA(w[2 * i + 1], y - q[2 * e + 1], eb);
                }
                pull[2 * c] = ca; pull[2 * c + 1] = cb; pull[2 * e] = ea; pull[2 * e + 1] = eb;
            }
        }
        for (int lane = 0; lane < count; lane++) {
            const double mass = LANE(sum, lane), share = mass > TINY ? 1 / mass : 0;
            total[rows[lane]] = mass;
            moment[rows[lane]] = LANE(second, lane) * share;
            for (int64_t c = 0; c < d; c++)
                step[rows[lane] * d + c] = LANE(pull + 2 * c, lane) * share;
        }
    }
}

/* The k nearest points to the queries `rows[0:n]`, nearest first, less the first `skip`.
 * A key is a rounded squared distance with the index in its low bits: ties that differ only by
 * rounding go to the lower index, and inserting a key needs nothing but min and max. */
TARGET static inline void NAME(nearest)(const Sources *s, const double *queries,
                                        const int32_t *rows, int64_t n, int64_t k, int skip,
                                        Scratch *scratch, int32_t *index, double *distance) {
    const int64_t d = s->d;
    VEC *q = (VEC *)scratch->work, *keys = q + 2 * d;
    const VEC *worst = keys + 2 * (k - 1);
    for (; n > 0; n -= LANES, rows += LANES) {
        const int count = n < LANES ? (int)n : LANES;
        NAME(load)(q, queries, rows, count, d);
        for (int64_t r = 0; r < 2 * k; r++) keys[r] = SPLAT(HUGE_VAL);

        int32_t *top = scratch->stack;
        *top++ = 0;
        while (top > scratch->stack) {
            const int32_t at = *--top;
            const Node *node = s->nodes + at;
            /* The factor leaves room for the rounding of keys. */
            if (!NAME(reaches)(s, at, q, 1 - 1e-7, worst)) continue;
            if (node->right) {
                const int left_first = LANE(q + 2 * node->axis, count / 2) <= node->cut;
                *top++ = left_first ? node->right : at + 1;
                *top++ = left_first ? at + 1 : node->right;
                continue;
            }
            VEC found[2 * LEAF_SIZE], better[LEAF_SIZE];
            NAME(distances)(s, node, q, found);
            HALVES(h) {
                int32_t n_better = 0;
                for (int32_t i = 0; i < node->stop - node->start; i++) {
                    better[n_better] = KEY(found[2 * i + h], node->start + i);
                    n_better += ANY_LE(better[n_better], worst[h]) != 0;
                }
                for (int32_t i = 0; i < n_better; i++) {
                    VEC key = better[i], above = worst[h];
                    if (!ANY_LE(key, above)) continue;
                    for (int64_t r = k - 1; r > 0; r--) {
                        VEC below = keys[2 * (r - 1) + h], kept = VMIN(above, key);
                        keys[2 * r + h] = VMAX(below, kept);
                        above = below;
                    }
                    keys[h] = VMIN(above, key);
                }
            }
        }
        for (int lane = 0; lane < count; lane++)
            for (int64_t r = skip; r < k; r++) {
                const int64_t to = rows[lane] * (k - skip) + r - skip;
                int64_t bits;
                double squared;
                memcpy(&bits, &LANE(keys + 2 * r, lane), sizeof bits);
                index[to] = (int32_t)(bits & INDEX_MASK);
                bits &= ~INDEX_MASK;
                memcpy(&squared, &bits, sizeof bits);
                distance[to] = squared > 2 * TINY ? sqrt(squared) : 0;
            }
    }
}

#undef NAME
#undef TARGET
#undef WIDTH
#undef VEC
#undef SPLAT
#undef FMA
#undef VMIN
#undef VMAX
#undef ANY_LE
#undef WHERE_LE
#undef KEY
