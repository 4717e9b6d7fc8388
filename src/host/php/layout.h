#ifndef WICK_HOST_PHP_LAYOUT_H
#define WICK_HOST_PHP_LAYOUT_H

#include <stdbool.h>

#define PHP_SYMBOL "zend_execute_ex"
#define OPCACHE_SYMBOL "zend_jit_status"
#define UNREACHABLE_PHP_NOTE                                                                     \
    "Only native frames are shown for this PHP: its build does not say where a thread's frames " \
    "are."

/* Fills in struct php_vm from PHP's symbols. Fails if they do not lead to its globals. */
bool php_find_vm(void);

void php_find_opcache(void);

#endif
