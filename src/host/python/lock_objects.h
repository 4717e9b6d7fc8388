/* Finds the object whose lock a thread waits for on a semaphore. A SimpleQueue waits in the same
 * way, so only the object's type tells. It reads through the kernel, and cannot fault. */
#ifndef WICK_HOST_PYTHON_LOCK_OBJECTS_H
#define WICK_HOST_PYTHON_LOCK_OBJECTS_H

#include <stdint.h>

enum python_lock_kind {
    PYTHON_NO_LOCK,
    PYTHON_PLAIN_LOCK, /* threading.Lock, on which conditions and joins sleep too */
    PYTHON_REENTRANT_LOCK,
    PYTHON_FILE_LOCK,   /* that of a buffered file, such as sys.stdout's */
    PYTHON_SHARED_LOCK, /* a semaphore of multiprocessing, which serves its queues too */
};

struct python_lock {
    enum python_lock_kind kind;
    uint64_t object;
    uint64_t owner; /* the holder's pthread_self, or 0 if the lock does not record it */
};

/* sp is the waiting thread's, below the registers that its calls have saved. */
struct python_lock python_find_lock(uint64_t semaphore, uint64_t sp);

/* 0 if it cannot be read. */
uint64_t python_peek(uint64_t object, uint32_t offset);

#endif
