/* Node exports no offsets in its Worker object, but it does export the class's table of virtual
 * functions, by which the object is known among the pointers of the thread's first frames. */
#include "host/node/signal/worker_name.h"

#include "host/node/signal/heap.h"

enum { STACK_WORDS = 512, WORKER_WORDS = 96, VTABLE_HEADER_BYTES = 16 };
enum { MAX_STACK_BYTES = 1 << 30 };

/* libstdc++'s, which keeps a short text inside itself. */
struct cxx_string {
    uint64_t text, size, capacity;
};

static bool is_cxx_string(uint64_t address, const uint64_t words[3])
{
    enum { SHORT_BYTES = 15, LONG_BYTES = 1 << 20 };
    struct cxx_string string = {words[0], words[1], words[2]};
    return string.text == address + offsetof(struct cxx_string, capacity)
               ? string.size <= SHORT_BYTES
               : string.size <= string.capacity && string.capacity - SHORT_BYTES < LONG_BYTES;
}

/* The name follows the limit of the thread's stack. */
static uint64_t locate_in(uint64_t worker, uint64_t root_sp)
{
    uint64_t words[WORKER_WORDS];
    size_t count = runtime_peek(words, worker, sizeof words) / sizeof *words;
    if (!count || words[0] != v8.worker_vtable + VTABLE_HEADER_BYTES)
        return 0;
    for (size_t i = 1; i + 3 <= count; i++)
        if (root_sp - words[i - 1] < MAX_STACK_BYTES &&
            is_cxx_string(worker + i * sizeof *words, &words[i]))
            return worker + i * sizeof *words;
    return 0;
}

uint64_t worker_name_locate_at_start(const struct thread *thread)
{
    return v8.worker_vtable && thread->argument && thread->stack_top
               ? locate_in((uint64_t)thread->argument, thread->stack_top)
               : 0;
}

uint64_t worker_name_locate(uint64_t root_sp)
{
    enum { LOWEST_ADDRESS = 1 << 16 };
    uint64_t words[STACK_WORDS], location = 0;
    if (!v8.worker_vtable ||
        runtime_peek(words, root_sp - sizeof words, sizeof words) != sizeof words)
        return NO_WORKER;
    for (size_t i = STACK_WORDS; i-- > 0 && !location;)
        if (words[i] >= LOWEST_ADDRESS && words[i] % 16 == 0 && root_sp - words[i] > sizeof words)
            location = locate_in(words[i], root_sp);
    return location ?: NO_WORKER;
}

bool worker_name_read(uint64_t location, const char *kernel_name,
                      char name[WHOLE_THREAD_NAME_BYTES])
{
    struct cxx_string string;
    if (location == NO_WORKER || runtime_peek(&string, location, sizeof string) != sizeof string)
        return false;
    size_t size = runtime_peek(name, string.text, MIN(string.size, WHOLE_THREAD_NAME_BYTES - 1));
    name[size] = '\0';
    return size;
}
