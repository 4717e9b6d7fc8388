/* Decodes the few instructions of a linker's or compiler's stub. */
#ifndef WICK_ARCH_STUBS_H
#define WICK_ARCH_STUBS_H

#include "common/bytes.h"

enum { STUB_ALIGNMENT = 4 };

static inline uint32_t instruction_at(const uint8_t *code, size_t size, size_t at)
{
    uint32_t instruction = 0;
    if (at + sizeof instruction <= size)
        copy_bytes(&instruction, code + at, sizeof instruction);
    return instruction;
}

static inline size_t skip_bti(const uint8_t *code, size_t size)
{
    return instruction_at(code, size, 0) == 0xd503245f ? 4 : 0;
}

static inline uint64_t sign_extend(uint64_t value, int bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

/* The GOT slot through which a PLT entry that starts here jumps, or 0. */
static inline uint64_t stub_got_slot(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = skip_bti(code, size);
    uint32_t adrp = instruction_at(code, size, at), ldr = instruction_at(code, size, at + 4);
    /* adrp x16, page; ldr x17, [x16, offset] */
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return ((address + at) & ~UINT64_C(0xfff)) + (pages << 12) + (ldr >> 10 & 0xfff) * 8;
}

/* Given the instruction before a return address: the target of a direct call, or 0. */
static inline uint64_t direct_call_target(const uint8_t *before, uint64_t return_address,
                                          uint64_t *slot)
{
    uint32_t call = instruction_at(before, 4, 0);
    *slot = 0;
    return call >> 26 == 0x25 ? return_address - 4 + (sign_extend(call & 0x3ffffff, 26) << 2) : 0;
}

enum { INSTRUCTION_ALIGNMENT = 4, BRANCH_BYTES = 4 };

/* Where a b.cond that starts here goes, or 0. */
static inline uint64_t branch_target(const uint8_t code[BRANCH_BYTES], uint64_t address)
{
    uint32_t branch = instruction_at(code, BRANCH_BYTES, 0);
    return (branch & 0xff000010) == 0x54000000
               ? address + (sign_extend(branch >> 5 & 0x7ffff, 19) << 2)
               : 0;
}

enum { STUB_JUMP_BYTES = 4, FIRST_CALL_BYTES = 4 };

/* Here a chain of frame pointers ends with zero instead. */
static inline bool follows_first_call(const uint8_t before[FIRST_CALL_BYTES])
{
    return false;
}

/* Where a function that is nothing but a jump goes, or 0. */
static inline uint64_t stub_jump_target(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = skip_bti(code, size);
    uint32_t branch = instruction_at(code, size, at);
    if (size != at + 4 || branch >> 26 != 5)
        return 0;
    return address + at + (sign_extend(branch & 0x3ffffff, 26) << 2);
}

#endif
