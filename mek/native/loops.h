/* Compiles every kernel for the instruction set that includes this; see kernels.h. */

#ifdef __x86_64__ /* it adds a pair's two products as it multiplies them */
typedef Integers Sums;
INLINE Integers totals(Sums sums) { return sums; }
#endif

#include "product.h"

#include "chain.h"
#include "lstm.h"
#include "lstm_training.h"
#include "packing.h"
#include "rows.h"

#define KERNELS(name) {name, pack, multiply, recur, recur_forward, recur_backward, decode, sum_rows}
