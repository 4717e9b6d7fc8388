#ifndef WICK_HOST_INTERPOSE_EXEC_H
#define WICK_HOST_INTERPOSE_EXEC_H

/* Brackets any exec. exec_failed keeps errno. */
void exec_begin(const char *path);
void exec_failed(void);

#endif
