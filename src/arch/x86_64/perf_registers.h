/* The user registers that a perf sample is asked to hold. */
#ifndef WICK_ARCH_PERF_REGISTERS_H
#define WICK_ARCH_PERF_REGISTERS_H

#include "registers.h"

/* ax to ip, and r8 to r15. */
#define PERF_REGISTER_MASK UINT64_C(0xff01ff)

/* The DWARF number of the register at a place in the sample. */
static inline int perf_register_number(int index)
{
    static const uint8_t numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[index];
}

#endif
