/* For x86-64 with AVX-512, whose VNNI multiplies and adds in one instruction. */

#ifdef __x86_64__

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vl,avx512vnni")))

typedef int32_t Integers VECTOR_OF(64);
enum { VECTORS = 4 };

typedef Integers Sums;

INLINE Sums add_products(Sums sums, Integers first, Integers second) {
    /* In assembly, since GCC would copy every sum to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(first), "v"(second));
    return sums;
}

INLINE Integers totals(Sums sums) { return sums; }

#include "product.h"

#include "chain.h"
#include "lstm.h"
#include "rows.h"

const Kernels AVX512 = {"avx512", multiply, recur, decode, sum_rows};

#endif
