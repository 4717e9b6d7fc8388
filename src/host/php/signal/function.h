/* Reads a zend_function. All of these may fault. */
#ifndef WICK_HOST_PHP_SIGNAL_FUNCTION_H
#define WICK_HOST_PHP_SIGNAL_FUNCTION_H

#include <stdbool.h>
#include <stdint.h>

enum php_function_sort {
    PHP_NO_FUNCTION, /* the memory holds something else */
    PHP_STAND_IN,    /* such as a fiber's first frame, or the trampoline to __call */
    PHP_BUILT_IN,
    PHP_SCRIPT,
};

enum php_function_sort php_function_sort(uint64_t function);

/* For a built-in or a script's function. The id is 0 if the name cannot be sent. */
uint32_t php_function_id(uint64_t function, enum php_function_sort sort);

/* For a script's function. Under the JIT a frame's instruction may be any stale word. */
bool php_function_holds(uint64_t function, uint64_t instruction);

#endif
