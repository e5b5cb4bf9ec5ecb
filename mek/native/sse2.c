/* For every x86-64 processor. */

#ifdef __x86_64__

#include <emmintrin.h>

#include "kernels.h"

#define VECTORISED

typedef int32_t Integers VECTOR_OF(16);
enum { VECTORS = 2 };

INLINE Integers add_products(Integers sums, Integers first, Integers second) {
    sums += (Integers)_mm_madd_epi16((__m128i)first, (__m128i)second);
    __asm__("" : "+x"(sums)); /* keeps them in registers */
    return sums;
}

/* SSE2 cannot multiply bytes, so module.c refuses them. */
INLINE Integers add_bytes(Integers sums, Integers inputs, Integers weights) { return sums; }
INLINE Integers byte_totals(Integers sums) { return sums; }

#include "loops.h"

const Kernels SSE2 = KERNELS("sse2");

#endif
