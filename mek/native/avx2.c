/* For x86-64 with AVX2. */

#ifdef __x86_64__

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED __attribute__((target("avx2,fma")))

typedef int32_t Integers VECTOR_OF(32);
enum { VECTORS = 2 };

INLINE Integers add_products(Integers sums, Integers first, Integers second) {
    sums += (Integers)_mm256_madd_epi16((__m256i)first, (__m256i)second);
    __asm__("" : "+x"(sums)); /* keeps them in registers */
    return sums;
}

/* These sums have 16 bits, and may wrap around. Widening them would cost all the gain. */
INLINE Integers add_bytes(Integers sums, Integers inputs, Integers weights) {
    __m256i pairs = _mm256_maddubs_epi16((__m256i)weights, (__m256i)inputs);
    sums = (Integers)_mm256_add_epi16((__m256i)sums, pairs);
    __asm__("" : "+x"(sums));
    return sums;
}

INLINE Integers byte_totals(Integers sums) {
    return (Integers)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

#include "loops.h"

const Kernels AVX2 = KERNELS("avx2");

#endif
