/* For every 64-bit ARM processor. */

#ifdef __aarch64__

#include <arm_neon.h>

#include "kernels.h"

#define VECTORISED

typedef int32_t Integers VECTOR_OF(16);
enum { VECTORS = 2 };

/* NEON keeps the two products of a pair apart, so they are added only at the end. */
typedef struct {
    int32x4_t low, high;
} Sums;

INLINE Sums add_products(Sums sums, Integers first, Integers second) {
    int16x8_t left = (int16x8_t)first, right = (int16x8_t)second;
    return (Sums){vmlal_s16(sums.low, vget_low_s16(left), vget_low_s16(right)),
                  vmlal_high_s16(sums.high, left, right)};
}

INLINE Integers totals(Sums sums) { return (Integers)vpaddq_s32(sums.low, sums.high); }

#include "loops.h"

const Kernels NEON = KERNELS("neon");

#endif
