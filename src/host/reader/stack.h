/* Walks one thread of the target, with the help of every agent whose runtime is there. */
#ifndef WICK_HOST_READER_STACK_H
#define WICK_HOST_READER_STACK_H

#include "wire/reader.h"

/* The target may have a new runtime. */
void stack_note_new_modules(void);

void stack_read(const struct reader_thread *request, struct reader_stack *stack);

#endif
