#include "host/python/lock_objects.h"

#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

enum { WORD = sizeof(uint64_t), OBJECT_ALIGNMENT = 16 };

uint64_t python_peek(uint64_t object, uint32_t offset)
{
    uint64_t word = 0;
    runtime_peek(&word, object + offset, sizeof word);
    return word;
}

static struct python_lock describe(uint64_t object)
{
    static const char plain[] = "_thread.lock", reentrant[] = "_thread.RLock";
    uint32_t first_field = python.at.type + WORD;
    char name[sizeof reentrant] = "";
    runtime_peek(name, python_peek(python_peek(object, python.at.type), first_field + WORD),
                 sizeof name);
    if (bytes_equal(name, reentrant, sizeof reentrant))
        return (struct python_lock){object, true, python_peek(object, first_field + WORD)};
    return (struct python_lock){.object = bytes_equal(name, plain, sizeof plain) ? object : 0};
}

struct python_lock python_find_lock(uint64_t semaphore, uint64_t sp)
{
    enum { SEARCHED_WORDS = 128, NEAR_STACK_BYTES = 1 << 16 };
    uint32_t first_field = python.at.type + WORD;
    /* From 3.13 on, a waiter has a semaphore of its own, which follows the address of that field.
     */
    if (python.minor >= 13 && semaphore - sp < NEAR_STACK_BYTES)
        return describe(python_peek(semaphore - WORD, 0) - first_field);

    /* Otherwise the field points to the semaphore, and the object's address is on the stack. */
    uint64_t words[SEARCHED_WORDS];
    size_t count = runtime_peek(words, sp, sizeof words) / WORD;
    struct python_lock lock = {0};
    for (size_t i = 0; i < count && !lock.object; i++)
        if (words[i] % OBJECT_ALIGNMENT == 0 && words[i] >> 16 && !(words[i] >> 48) &&
            words[i] - sp > NEAR_STACK_BYTES && python_peek(words[i], first_field) == semaphore)
            lock = describe(words[i]);
    return lock;
}
