/* Finds the threading.Lock or RLock for which a thread waits on a semaphore. A SimpleQueue waits in
 * the same way, so only the object's type tells. It reads through the kernel, and cannot fault. */
#ifndef WICK_HOST_PYTHON_LOCK_OBJECTS_H
#define WICK_HOST_PYTHON_LOCK_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

struct python_lock {
    uint64_t object; /* 0 if the wait is for no lock */
    bool is_reentrant;
    uint64_t owner; /* of one that is: the thread's pthread_self */
};

/* sp is the waiting thread's, below the registers that its calls have saved. */
struct python_lock python_find_lock(uint64_t semaphore, uint64_t sp);

/* 0 if it cannot be read. */
uint64_t python_peek(uint64_t object, uint32_t offset);

#endif
