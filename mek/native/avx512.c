/* For x86-64 with AVX-512, whose VNNI multiplies and adds in one instruction. */

#ifdef __x86_64__

#include <immintrin.h>

#include "kernels.h"

#define VECTORISED __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vl,avx512vnni")))

typedef int32_t Integers VECTOR_OF(64);
enum { VECTORS = 4 };

INLINE Integers add_products(Integers sums, Integers first, Integers second) {
    /* In assembly, since GCC would copy every sum to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(first), "v"(second));
    return sums;
}

INLINE Integers add_bytes(Integers sums, Integers inputs, Integers weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
    return sums;
}

INLINE Integers byte_totals(Integers sums) { return sums; }

#include "loops.h"

const Kernels AVX512 = KERNELS("avx512");

#endif
