/* Decodes the few instructions of a linker's or compiler's stub. */
#ifndef WICK_ARCH_STUBS_H
#define WICK_ARCH_STUBS_H

#include "common/bytes.h"

enum { STUB_ALIGNMENT = 8 };

static inline size_t skip_endbr64(const uint8_t *code, size_t size)
{
    return size >= 4 && bytes_equal(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0;
}

/* The target of an instruction that ends in a 32-bit displacement at code[end]. */
static inline uint64_t relative_target(const uint8_t *code, size_t end, uint64_t address)
{
    int32_t displacement;
    copy_bytes(&displacement, code + end - sizeof displacement, sizeof displacement);
    return address + end + displacement;
}

/* The GOT slot through which a PLT entry that starts here jumps, or 0. */
static inline uint64_t stub_got_slot(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = skip_endbr64(code, size);
    if (at + 6 <= size && code[at] == 0x41 && code[at + 1] == 0xbb) /* mold's mov $n, %r11d */
        at += 6;
    if (at < size && code[at] == 0xf2) /* bnd */
        at++;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25) /* jmp *slot(%rip) */
        return 0;
    return relative_target(code, at + 6, address);
}

/* Given the 8 bytes before a return address: the target of a direct call, or 0. slot is set to the
 * GOT slot of a call that goes through one, or 0. */
static inline uint64_t direct_call_target(const uint8_t *before, uint64_t return_address,
                                          uint64_t *slot)
{
    uint64_t operand = relative_target(before, 8, return_address - 8);
    *slot = before[2] == 0xff && before[3] == 0x15 ? operand : 0;
    /* The end of an indirect call can look like this too, but then leads far away. */
    return before[3] == 0xe8 && operand - return_address + (1 << 30) < UINT64_C(1) << 31 ? operand
                                                                                         : 0;
}

enum { INSTRUCTION_ALIGNMENT = 1, BRANCH_BYTES = 6 };

/* Where a conditional jump that starts here goes, or 0. The short form is not decoded. */
static inline uint64_t branch_target(const uint8_t code[BRANCH_BYTES], uint64_t address)
{
    return code[0] == 0x0f && code[1] >> 4 == 8 ? relative_target(code, BRANCH_BYTES, address) : 0;
}

enum { STUB_JUMP_BYTES = 5, FIRST_CALL_BYTES = 22 };

/* Whether the bytes before a return address are musl's _start or __clone, which have no CFI. Each
 * clears the frame pointer, and makes the one call that a thread never returns from. */
static inline bool follows_first_call(const uint8_t before[FIRST_CALL_BYTES])
{
    return (bytes_equal(before, "\x48\x31\xed\x48\x89\xe7", 6) && before[17] == 0xe8) ||
           bytes_equal(before + 16, "\x31\xed\x5f\x41\xff\xd1", 6);
}

/* Where a function that is nothing but a jump goes, or 0. */
static inline uint64_t stub_jump_target(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = skip_endbr64(code, size);
    if (size == at + 2 && code[at] == 0xeb)
        return address + size + (int8_t)code[at + 1];
    return size == at + 5 && code[at] == 0xe9 ? relative_target(code, size, address) : 0;
}

#endif
