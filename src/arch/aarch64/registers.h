/* The registers that unwinding needs, by their DWARF numbers. */
#ifndef WICK_ARCH_REGISTERS_H
#define WICK_ARCH_REGISTERS_H

#include <stdint.h>

enum {
    REGISTER_FP = 29,
    REGISTER_RA = 30, /* the link register */
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    RED_ZONE_BYTES = 0,
};

/* Those that hold a system call's arguments. */
#define CALL_ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each value */
};

/* XPACLRI, which is a no-op on CPUs without pointer authentication. */
static inline uint64_t strip_pointer_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

#endif
