#ifndef WICK_HOST_PYTHON_GIL_WAITS_H
#define WICK_HOST_PYTHON_GIL_WAITS_H

/* Times the waits for the GIL, as those for a lock. */
void python_hook_gil(void);

#endif
