/* For x86-64 with AVX2. */

#ifdef __x86_64__

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED __attribute__((target("avx2,fma")))

typedef int32_t Integers VECTOR_OF(32);
enum { VECTORS = 2 };

typedef Integers Sums;

INLINE Sums add_products(Sums sums, Integers first, Integers second) {
    sums += (Integers)_mm256_madd_epi16((__m256i)first, (__m256i)second);
    __asm__("" : "+x"(sums)); /* keeps them in registers */
    return sums;
}

INLINE Integers totals(Sums sums) { return sums; }

#include "product.h"

#include "chain.h"
#include "lstm.h"
#include "rows.h"

const Kernels AVX2 = {"avx2", multiply, recur, decode, sum_rows};

#endif
