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

#include "loops.h"

const Kernels AVX2 = KERNELS("avx2");

#endif
