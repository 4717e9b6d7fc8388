#include "host/python/lock_objects.h"

#include "common/macros.h"
#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), OBJECT_ALIGNMENT = 16 };

uint64_t python_peek(uint64_t object, uint32_t offset)
{
    uint64_t word = 0;
    runtime_peek(&word, object + offset, sizeof word);
    return word;
}

/* A lock's field counts in words from the end of the object's header. The owner follows it. */
enum { FIELD_OF_FILE = 11 };

static const struct lock_type {
    char name[32];
    enum python_lock_kind kind;
    uint8_t field;
    bool has_owner;
} lock_types[] = {
    {"_thread.lock", PYTHON_PLAIN_LOCK, 0, false},
    {"_thread.RLock", PYTHON_REENTRANT_LOCK, 0, true},
    {"_multiprocessing.SemLock", PYTHON_SHARED_LOCK, 0, false},
    {"_io.BufferedReader", PYTHON_FILE_LOCK, FIELD_OF_FILE, true},
    {"_io.BufferedWriter", PYTHON_FILE_LOCK, FIELD_OF_FILE, true},
    {"_io.BufferedRandom", PYTHON_FILE_LOCK, FIELD_OF_FILE, true},
};

static struct python_lock describe(uint64_t object, uint8_t field)
{
    uint32_t first_field = python.at.type + WORD;
    char name[sizeof lock_types->name] = "";
    runtime_peek(name, python_peek(python_peek(object, python.at.type), first_field + WORD),
                 sizeof name);
    for (const struct lock_type *type = lock_types; type < lock_types + COUNT_OF(lock_types);
         type++)
        if (type->field == field && bytes_equal(name, type->name, strlen(type->name) + 1))
            return (struct python_lock){
                type->kind, object,
                type->has_owner ? python_peek(object, first_field + (field + 1) * WORD) : 0};
    return (struct python_lock){0};
}

static struct python_lock describe_if_pointing(uint64_t object, uint64_t target)
{
    uint64_t fields[FIELD_OF_FILE + 1];
    size_t count = runtime_peek(fields, object + python.at.type + WORD, sizeof fields) / WORD;
    if (count && fields[0] == target)
        return describe(object, 0);
    return count > FIELD_OF_FILE && fields[FIELD_OF_FILE] == target
               ? describe(object, FIELD_OF_FILE)
               : (struct python_lock){0};
}

struct python_lock python_find_lock(uint64_t semaphore, uint64_t sp)
{
    enum { SEARCHED_WORDS = 128, NEAR_STACK_BYTES = 1 << 16 };
    struct python_lock lock = {0};
    uint64_t target = semaphore;
    /* From 3.13 on, a waiter may have a semaphore of its own, which follows the mutex's address.
     * A lock of threading has its mutex as the first field. */
    if (python.minor >= 13 && semaphore - sp < NEAR_STACK_BYTES) {
        target = python_peek(semaphore - WORD, 0);
        lock = describe(target - python.at.type - WORD, 0);
        if (lock.kind || python.minor < 15 || !target) /* since then, files have such mutexes */
            return lock;
    }

    /* Otherwise a field points to the target, and the object's address is on the stack. */
    uint64_t words[SEARCHED_WORDS];
    size_t count = runtime_peek(words, sp, sizeof words) / WORD;
    for (size_t i = 0; i < count && !lock.kind; i++)
        if (words[i] % OBJECT_ALIGNMENT == 0 && words[i] >> 16 && !(words[i] >> 48) &&
            words[i] - sp > NEAR_STACK_BYTES)
            lock = describe_if_pointing(words[i], target);
    return lock;
}
