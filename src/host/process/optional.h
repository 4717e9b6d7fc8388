/* A loader refuses a library that needs a symbol it cannot find, and with it the program. So the
 * build makes those in optional-symbols weak. This tells the compiler, where code tests for one. */
#ifndef WICK_HOST_PROCESS_OPTIONAL_SYMBOLS_H
#define WICK_HOST_PROCESS_OPTIONAL_SYMBOLS_H

#include <pthread.h>
#include <signal.h>

/* Before glibc 2.34, only programs with libpthread have these. */
#pragma weak pthread_attr_getstacksize
#pragma weak pthread_key_create
#pragma weak pthread_once

/* musl has neither. */
extern void *__libc_stack_end __attribute__((weak));
__attribute__((weak)) int __sigaction(int number, const struct sigaction *action,
                                      struct sigaction *old);

#endif
