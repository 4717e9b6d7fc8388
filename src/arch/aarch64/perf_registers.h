/* The user registers that a perf sample is asked to hold. */
#ifndef WICK_ARCH_PERF_REGISTERS_H
#define WICK_ARCH_PERF_REGISTERS_H

#include "registers.h"

/* x0 to x30, sp and pc. */
#define PERF_REGISTER_MASK ((UINT64_C(1) << REGISTER_COUNT) - 1)

/* The DWARF number of the register at a place in the sample. */
static inline int perf_register_number(int index)
{
    return index;
}

#endif
