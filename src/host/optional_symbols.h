/* The build puts this ahead of each of the library's files. A loader refuses a library that needs a
 * symbol it cannot find, and with it the program. So what some C library lacks is weak. */
#ifndef WICK_HOST_OPTIONAL_SYMBOLS_H
#define WICK_HOST_OPTIONAL_SYMBOLS_H

#ifndef __ASSEMBLER__
/* Before glibc 2.34 only programs with libdl or libpthread have these. Every JVM and Ruby does. */
#pragma weak dladdr
#pragma weak dlerror
#pragma weak dlinfo
#pragma weak dlopen
#pragma weak dlsym
#pragma weak pthread_attr_getstacksize
#pragma weak pthread_getspecific
#pragma weak pthread_key_create
#pragma weak pthread_once
#pragma weak pthread_setspecific
#pragma weak _r_debug

struct sigaction;

/* musl has none of these. */
extern void *__libc_stack_end __attribute__((weak));
__attribute__((weak)) int __sigaction(int number, const struct sigaction *action,
                                      struct sigaction *old);
#endif

#endif
