/* Checks the pointers that the host passes to an interposed function. The kernel answers a bad one
 * with EFAULT, which some programs rely on, so wick must not crash on it first. Where a sandbox
 * forbids the check, a pointer counts as good. */
#ifndef WICK_HOST_PROCESS_CALLER_MEMORY_H
#define WICK_HOST_PROCESS_CALLER_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Valgrind prints a warning for each check, so under it there are none. */
extern bool caller_memory_is_trusted;

bool caller_can_read(const void *start, size_t size);
bool caller_can_read_text(const char *text);

/* For a list of strings that ends with NULL, such as an environment. NULL is an empty list. */
bool caller_can_read_list(char *const *list);

/* Copies 8 bytes or more, and less than a page. Returns false if the place cannot be written. */
bool caller_write(void *to, const void *from, size_t size);

/* The same for an optional result of a system call: returns 0, or -1 with errno set to EFAULT. */
int give_to_caller(void *to, const void *from, size_t size);

#endif
