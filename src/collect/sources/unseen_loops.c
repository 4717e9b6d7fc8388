#include "collect/sources/unseen_loops.h"

#include "collect/sources/ring/host.h"
#include "util/proc.h"

#define FIRST_GAP_NS (20 * NS_PER_MS)
#define LONGEST_GAP_NS (10 * NS_PER_S)

static bool has_joined_with(const struct process *process, uint32_t flag)
{
    return process->handles->host && process->handles->host->hello.flags & flag;
}

/* A fork holds its parent's descriptors, and its polls would be seen as the parent's are. */
static bool is_fork_of_seen_loop(const struct process *process)
{
    return has_joined_with(process, HELLO_FORKED) && process->parent &&
           process->parent->handles->loop_search.has_seen_poll;
}

void unseen_loops_look(const struct sources *sources, int64_t now_ns)
{
    vector_each (process, &sources->tree->rows) {
        struct loop_search *search = &(*process)->handles->loop_search;
        if (search->has_seen_poll || search->has_descriptor || now_ns < search->due_ns)
            continue;
        if (search->gap_ns && !is_fork_of_seen_loop(*process))
            search->has_descriptor = proc_holds_any_loop((pid_t)(*process)->pid);
        search->gap_ns = MIN(MAX(2 * search->gap_ns, FIRST_GAP_NS), LONGEST_GAP_NS);
        search->due_ns = now_ns + search->gap_ns;
    }
}

void unseen_loops_note(const struct sources *sources, const struct process *process)
{
    const struct loop_search *search = &process->handles->loop_search;
    if (!search->has_descriptor || search->has_seen_poll)
        return;
    if (has_joined_with(process, HELLO_MIDWAY))
        aggregator_add_note(sources->aggregator,
                            "%s made no poll through the C library in this recording, so a stall "
                            "shows only if it is in the main thread of Node, asyncio or libuv.",
                            process->program);
    else
        aggregator_add_note(sources->aggregator,
                            "Stalls of %s would be missing: it has an epoll or io_uring "
                            "descriptor, but %s.",
                            process->program,
                            process->handles->host
                                ? "wick saw no poll of that go through the C library"
                                : "no libwick.so in it");
}
