/* Copies the target's pages to their own addresses as they are touched, and is the reader's fault
 * guard for those that cannot be. */
#ifndef WICK_HOST_READER_MIRROR_H
#define WICK_HOST_READER_MIRROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Unmaps all that is not the reader's own, which ends at own_end. The function gives a page's PF_
 * flags. */
typedef uint32_t page_flags(uint64_t page, uint64_t page_size);
void mirror_start(uint64_t page_size, uint64_t own_end, uint64_t first_stack, page_flags *flags_of);

/* Brings the pages that the target can change up to date. */
void mirror_refresh(void);

/* Forgets every page, as when code was replaced. */
void mirror_clear(void);

/* Has mirror_read show these bytes at the address instead of the target's, and with is_for_loads
 * the pages too, until the next refresh. */
void mirror_overlay(uint64_t address, const void *bytes, size_t size, bool is_for_loads);

/* Reads without keeping a page. Returns how much was readable. */
size_t mirror_read(void *to, uint64_t address, size_t size);

/* Returns false if a fault or a system call cut the function short. */
bool mirror_guard(void (*function)(void *), void *argument);

#endif
