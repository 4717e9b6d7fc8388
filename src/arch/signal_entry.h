/* The steps of signal handling that C cannot express; see src/arch. */
#ifndef WICK_ARCH_SIGNAL_ENTRY_H
#define WICK_ARCH_SIGNAL_ENTRY_H

/* A thread's signal stack ends where current_thread points. Go borrows it, and needs 32 KiB. */
#define SIGNAL_STACK_BYTES 65536

#define SPARE_SIGNAL_NUMBER 33

#ifndef __ASSEMBLER__
#include <signal.h>
#include <stdint.h>

/* The handler that the kernel calls, with every signal blocked. For a tick it moves to the thread's
 * signal stack if it is not there already, and calls on_signal. */
void signal_entry(int signal, siginfo_t *info, void *context);

/* restorer is the handler's return address, where a link register holds that. */
void on_signal(int signal, siginfo_t *info, void *context, void *restorer);

/* Where signal_entry goes if another handler called it as a function. */
void on_chained_signal(int signal, siginfo_t *info, void *context);

/* Starts a handler as the kernel would have: on this signal frame, with this mask, and with none
 * of our own frames left on any stack. */
__attribute__((noreturn)) void enter_host_handler(int signal, siginfo_t *info, void *context,
                                                  void *handler, void *frame, uint64_t mask,
                                                  void *restorer);

/* For a sample that is taken without a signal, where the host's own stack may be small. */
void call_on_stack(void *argument, void (*function)(void *), void *stack_top);

/* The place in enter_host_handler at which a tick that was pending arrives. */
extern const char host_handler_unmasked[] __attribute__((visibility("hidden")));

#endif

#endif
