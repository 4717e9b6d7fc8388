#ifndef WICK_HOST_PYTHON_WAITS_H
#define WICK_HOST_PYTHON_WAITS_H

/* Times the waits for the GIL, and for the locks of threading. */
void python_hook_waits(void);

#endif
