/* The registers that unwinding needs, by their DWARF numbers. */
#ifndef WICK_ARCH_REGISTERS_H
#define WICK_ARCH_REGISTERS_H

#include <stdint.h>

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RA = 16, /* the column of the return address */
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    RED_ZONE_BYTES = 128, /* a leaf may keep data this far below sp */
};

/* Those that hold a system call's arguments. */
#define CALL_ARGUMENT_REGISTERS 5, 4, 1, 10, 8, 9

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each value */
};

static inline uint64_t strip_pointer_signature(uint64_t address)
{
    return address;
}

#endif
