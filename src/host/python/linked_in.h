/* A program that links libpython.a exports none of its symbols, unless it asks the linker to. */
#ifndef WICK_HOST_PYTHON_LINKED_IN_H
#define WICK_HOST_PYTHON_LINKED_IN_H

/* Lets symbol_find see those that the agent needs, or leaves a note if the program is stripped. */
void python_adopt_linked_in(void);

#endif
