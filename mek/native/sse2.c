/* For every x86-64 processor. */

#ifdef __x86_64__

#include <emmintrin.h>

#include "kernels.h"

#define VECTORISED

typedef int32_t Integers VECTOR_OF(16);
enum { VECTORS = 2 };

typedef Integers Sums;

INLINE Sums add_products(Sums sums, Integers first, Integers second) {
    sums += (Integers)_mm_madd_epi16((__m128i)first, (__m128i)second);
    __asm__("" : "+x"(sums)); /* keeps them in registers */
    return sums;
}

INLINE Integers totals(Sums sums) { return sums; }

#include "product.h"

#include "chain.h"
#include "lstm.h"
#include "rows.h"

const Kernels SSE2 = {"sse2", multiply, recur, decode, sum_rows};

#endif
