/* Keeps a command off the terminal that wick draws on, by the kernel's job control. In a process
 * group of its own, the command is stopped before it can read the terminal or change its modes. */
#ifndef WICK_TOOLS_BACKGROUND_H
#define WICK_TOOLS_BACKGROUND_H

#include <stdbool.h>
#include <sys/types.h>

struct background {
    pid_t group; /* 0 if the command is in wick's group */
    bool wants_terminal, may_have_terminal;
};

/* Call it before the command's exec. */
void background_begin(struct background *background, pid_t pid);

/* Acts on the command's stop by this signal, other than SIGSTOP. */
void background_handle_stop(struct background *background, int number);

/* Lets the command have the terminal from now on, whenever wick's job has it. */
void background_yield_terminal(struct background *background);

/* Takes the terminal back from a command that has ended. */
void background_end(struct background *background);

/* The group that has wick's terminal, or -1 if there is no terminal. */
pid_t foreground_group(void);

/* Returns false if the first group does not have the terminal. */
bool pass_terminal(pid_t from_group, pid_t to_group);

#endif
