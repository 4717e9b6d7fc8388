/* Borrows one thread of a running process with ptrace, to call functions in it. The other threads
 * keep running, so any lock that they hold will be released. */
#ifndef WICK_ATTACH_BORROWED_THREAD_H
#define WICK_ATTACH_BORROWED_THREAD_H

#include "common/error.h"
#include "remote_call.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct borrowed_thread {
    pid_t tid;
    bool was_changed;
    struct user_regs_struct registers; /* as it was stopped */
    size_t vector_size;
    uint64_t vector_registers[2048];
    uint64_t stack_top; /* below what the thread and we have put there */
};

enum borrow_result { BORROWED, BORROW_LATER, BORROW_REFUSED };

/* Stops the thread, and changes nothing. Unless it succeeds, the error says why. */
enum borrow_result thread_borrow(struct borrowed_thread *thread, pid_t tid, struct error *error);

/* Restores its registers and lets it go. */
void thread_give_back(struct borrowed_thread *thread);

/* Both return how many bytes they copied, or -1. */
ssize_t thread_read(const struct borrowed_thread *thread, uint64_t address, void *to, size_t size);
ssize_t thread_write(const struct borrowed_thread *thread, uint64_t address, const void *from,
                     size_t size);

/* Copies text to the thread's stack. Returns its address, or 0. */
uint64_t thread_push_text(struct borrowed_thread *thread, const char *text);

int thread_call(struct borrowed_thread *thread, uint64_t function, uint64_t first, uint64_t second,
                uint64_t *result, struct error *error);

#endif
