#include "collect/sources/unseen_loops.h"

#include "util/proc.h"

#define FIRST_GAP_NS (20 * NS_PER_MS)
#define LONGEST_GAP_NS (10 * NS_PER_S)

void unseen_loops_look(const struct sources *sources, int64_t now_ns)
{
    vector_each (process, &sources->tree->rows) {
        struct loop_search *search = &(*process)->handles->loop_search;
        if (search->has_seen_poll || search->has_descriptor || now_ns < search->due_ns)
            continue;
        if (search->gap_ns)
            search->has_descriptor = proc_holds_any_loop((pid_t)(*process)->pid);
        search->gap_ns = MIN(MAX(2 * search->gap_ns, FIRST_GAP_NS), LONGEST_GAP_NS);
        search->due_ns = now_ns + search->gap_ns;
    }
}

void unseen_loops_note(const struct sources *sources, const struct process *process)
{
    const struct loop_search *search = &process->handles->loop_search;
    if (search->has_descriptor && !search->has_seen_poll)
        aggregator_add_note(sources->aggregator,
                            "Stalls of %s would be missing: it has an epoll or io_uring "
                            "descriptor, but %s.",
                            process->program,
                            process->handles->host
                                ? "wick saw no poll of that go through the C library"
                                : "no libwick.so in it");
}
