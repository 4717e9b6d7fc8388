/* A thread is stuck if no chain of waits leads from it to one that can go on. Among the stuck, a
 * deadlock is a set whose members reach each other and nobody else. */
#include "dump/dump.h"

/* Marks all that can be reached from the pending threads, and empties that list. */
static void spread(const index_list *edges, index_list *pending, bool *is_marked)
{
    vector_each (start, pending)
        is_marked[*start] = true;
    while (pending->count) {
        const index_list *next = &edges[pending->items[--pending->count]];
        vector_each (index, next) {
            if (!is_marked[*index])
                vector_push(pending, *index);
            is_marked[*index] = true;
        }
    }
}

static bool can_go_on(const struct dumped_thread *thread)
{
    return !thread->wait.threads.count || thread->wait.may_end_anyway || thread->has_moved;
}

void dump_find_deadlocks(struct dump *dump)
{
    size_t count = dump->threads.count;
    index_list *awaited = XCNEWVEC(index_list, count), *waiters = XCNEWVEC(index_list, count);
    index_list pending = {0}, starts = {0};
    for (uint32_t i = 0; i < count; i++) {
        awaited[i] = dump->threads.items[i].wait.threads;
        vector_each (other, &awaited[i])
            vector_push(&waiters[*other], i);
        if (can_go_on(&dump->threads.items[i]))
            vector_push(&pending, i);
    }
    bool *is_explained = XCNEWVEC(bool, count), *is_member = XCNEWVEC(bool, count);
    spread(waiters, &pending, is_explained);
    for (size_t i = 0; i < count; i++)
        dump->threads.items[i].is_stuck = !is_explained[i];

    /* Each start explains all who wait for it. One that no later start explains waits for nobody
     * who does not wait for it in turn, so it is in a deadlock. */
    for (uint32_t i = 0; i < count; i++) {
        if (!is_explained[i]) {
            vector_push(&starts, i);
            vector_push(&pending, i);
            spread(waiters, &pending, is_explained);
        }
    }
    memset(is_explained, 0, count);
    while (starts.count) {
        uint32_t start = starts.items[--starts.count];
        if (is_explained[start])
            continue;
        vector_push(&pending, start);
        spread(waiters, &pending, is_explained);
        vector_push(&pending, start);
        spread(awaited, &pending, is_member);
        dump->deadlock_count++;
        for (size_t i = 0; i < count; i++)
            if (is_member[i] && !dump->threads.items[i].deadlock)
                dump->threads.items[i].deadlock = dump->deadlock_count;
    }
    for (size_t i = 0; i < count; i++)
        vector_free(&waiters[i]);
    free(waiters);
    free(awaited);
    free(is_explained);
    free(is_member);
    vector_free(&pending);
    vector_free(&starts);
}
