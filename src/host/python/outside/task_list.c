#include "host/python/outside/task_list.h"

#include "host/python/outside/line_cache.h"
#include "host/python/outside/task_picker.h"
#include "host/python/signal/asyncio.h"
#include "host/reader/agent.h"

enum { MAX_TRIES = 3, MAX_THREAD_STATES = 1 << 16, MAX_SET_ENTRIES = 8 * MAX_KNOWN_TASKS };

/* A weak reference has the hash of its task, which is that task's address, rotated. */
static bool list_set(uint64_t set)
{
    static struct entry {
        uint64_t key, hash;
    } entries[4096];
    struct set_table table = set_table_of(line_cache_word, set);
    for (uint64_t done = 0; done < MIN(table.count, MAX_SET_ENTRIES); done += COUNT_OF(entries)) {
        size_t size = MIN(table.count - done, COUNT_OF(entries)) * sizeof *entries;
        if (runtime_peek(entries, table.entries + done * sizeof *entries, size) != size)
            return false;
        for (const struct entry *entry = entries; entry < entries + size / sizeof *entries; entry++)
            if (entry->key && entry->hash != UINT64_MAX)
                task_picker_list(entry->hash << 4 | entry->hash >> 60, entry->key >> 4);
    }
    line_cache_clear();
    return set_table_of(line_cache_word, set).entries == table.entries;
}

enum listing { TORN, NEWEST, WHOLE };

/* A walk that was torn far from the end leaves unknown tasks behind many known ones. */
static bool needs_whole_walk;

/* Each link costs a read, but new tasks are added at the end. So the walk goes backwards, until
 * many in a row follow the same tasks as before. A known address alone may be a new task's. */
static enum listing list_links(uint64_t head)
{
    enum { ENOUGH_UNCHANGED = 48 };
    uint32_t unchanged = 0;
    uint64_t node = line_cache_word(head, WORD);
    for (uint32_t i = 0; node != head; i++) {
        uint64_t previous = line_cache_word(node, WORD);
        if (!previous || i == MAX_KNOWN_TASKS) {
            needs_whole_walk |= i >= ENOUGH_UNCHANGED;
            return TORN;
        }
        unchanged = task_picker_list(node - asyncio.node_offset, previous >> 4) ? unchanged + 1 : 0;
        node = previous;
        if (unchanged == ENOUGH_UNCHANGED && !needs_whole_walk)
            return NEWEST;
    }
    return WHOLE;
}

static enum listing list_threads(void)
{
    enum listing worst = WHOLE;
    uint64_t state = line_cache_word(asyncio_main_interpreter(line_cache_word),
                                     python.at.interpreter.first_thread);
    for (int i = 0; state && i < MAX_THREAD_STATES; i++) {
        enum listing listing = list_links(state + asyncio.list_offset);
        worst = MIN(worst, listing);
        state = line_cache_word(state, python.at.thread.next);
    }
    needs_whole_walk &= worst != WHOLE;
    return worst;
}

bool task_list_read(void)
{
    enum listing listing = TORN;
    for (int tries = 0; listing == TORN && tries < MAX_TRIES; tries++) {
        line_cache_clear();
        listing = python.minor >= 14 ? list_threads() : list_set(asyncio.weak_tasks) ? WHOLE : TORN;
    }
    return listing == WHOLE;
}
