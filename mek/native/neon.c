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

#ifdef __ARM_FEATURE_DOTPROD
#define WITH_DOT_PRODUCTS ""
#else /* module.c asks the processor before any of them runs */
#define WITH_DOT_PRODUCTS ".arch armv8.2-a+dotprod\n"
#endif

INLINE Sums add_bytes(Sums sums, Integers inputs, Integers weights) {
    __asm__(WITH_DOT_PRODUCTS "sdot %0.4s, %1.16b, %2.16b"
            : "+w"(sums.low)
            : "w"(inputs), "w"(weights));
    return sums;
}

INLINE Integers byte_totals(Sums sums) { return (Integers)sums.low; }

#include "loops.h"

const Kernels NEON = KERNELS("neon");

#endif
