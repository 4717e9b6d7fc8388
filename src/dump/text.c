#include "common/macros.h"
#include "dump/wording.h"

enum { MAX_NAMESAKES = 16 }; /* that are listed by their ids */

/* Threads that are in the same state at the same stack. */
struct group {
    const char *state;
    stack_id stack;
    bool has_moved;
    char padding[3];
    int rank;
    index_list threads;
};

static const char *state_of(const struct dumped_thread *thread)
{
    static const char *const waits[ACTIVITY_COUNT] = {
        [ACTIVITY_OTHER] = "sleeping",
        [ACTIVITY_RUNNING] = "running",
        [ACTIVITY_QUEUED] = "waiting for a CPU",
        [ACTIVITY_DISK] = "waiting for a file",
        [ACTIVITY_SOCKET] = "waiting for a socket or pipe",
        [ACTIVITY_LOCK] = "waiting for a lock",
        [ACTIVITY_CONDITION] = "waiting for a condition",
        [ACTIVITY_TIMER] = "sleeping on a timer",
        [ACTIVITY_CHILD] = "waiting for a thread or child to end",
    };
    return thread->state == 'Z'                           ? "ended, and not yet waited for"
           : thread->state == 'X'                         ? "ended during the dump"
           : thread->state == 'T' || thread->state == 't' ? "stopped"
           : thread->state == 'D' && !thread->has_moved   ? "in uninterruptible sleep"
                                                        : waits[thread->activity % ACTIVITY_COUNT];
}

static bool is_awake(const struct dumped_thread *thread)
{
    return thread->activity == ACTIVITY_RUNNING || thread->activity == ACTIVITY_QUEUED;
}

/* What the explanation speaks of comes first, and a runtime's own threads last. */
static int rank_of(const struct dumped_thread *thread)
{
    return thread->deadlock                                        ? 0
           : thread->is_stuck || thread->activity == ACTIVITY_LOCK ? 1
           : is_awake(thread)                                      ? 2
           : !thread->is_platforms                                 ? 3
                                                                   : 4;
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *left = a, *right = b;
    return left->rank != right->rank ? left->rank - right->rank
                                     : (int)*left->threads.items - (int)*right->threads.items;
}

/* How many of the threads after the one at index are of its process, and have its name. */
static size_t count_namesakes(const struct dump *dump, const index_list *list, size_t index)
{
    const struct dumped_thread *first = &dump->threads.items[list->items[index]];
    size_t end = index + 1;
    for (; end < list->count; end++) {
        const struct dumped_thread *next = &dump->threads.items[list->items[end]];
        if (next->process != first->process ||
            profile_origin(dump->profile, next->origin)->thread_name !=
                profile_origin(dump->profile, first->origin)->thread_name)
            break;
    }
    return end - index - 1;
}

static void print_group(FILE *out, const struct dump *dump, const struct group *group)
{
    const struct dumped_thread *threads = dump->threads.items;
    size_t count = group->threads.count;
    if (count > 1)
        fprintf(out, "\n%zu threads %s", count, group->state);
    else
        fprintf(out, "\n1 thread %s", group->state);
    const struct dumped_thread *first = &threads[*group->threads.items];
    bool has_ended = first->state == 'Z' || first->state == 'X';
    bool has_woken = group->has_moved && !has_ended && !is_awake(first);
    fputs(has_woken ? ", but not for long:" : ":", out);
    for (size_t i = 0; i < count; i++) {
        const struct dumped_thread *thread = &threads[group->threads.items[i]];
        fputs(i ? ", " : " ", out);
        put_thread(out, dump, thread);
        size_t others = count_namesakes(dump, &group->threads, i);
        if (others >= MAX_NAMESAKES) {
            fprintf(out, " and %zu more", others);
            i += others;
        }
        if (i + 1 == count || threads[group->threads.items[i + 1]].process != thread->process) {
            fputs(" of ", out);
            put_process(out, dump, dump->processes.items[thread->process].pid);
        }
    }
    fputc('\n', out);
    if (!has_ended)
        put_stack(out, dump->profile, group->stack);
}

static void print_stacks(FILE *out, const struct dump *dump)
{
    struct table groups = TABLE_MAP(struct group, rank);
    vector_each (thread, &dump->threads) {
        struct group key = {state_of(thread), thread->stack, thread->has_moved, .rank = INT_MAX};
        struct group *group = table_at(&groups, table_intern(&groups, &key));
        group->rank = MIN(group->rank, rank_of(thread));
        vector_push(&group->threads, thread - dump->threads.items);
    }
    if (groups.count)
        qsort(groups.items, groups.count, sizeof(struct group), compare_groups);
    for (uint32_t i = 0; i < groups.count; i++) {
        struct group *group = table_at(&groups, i);
        print_group(out, dump, group);
        vector_free(&group->threads);
    }
    table_clear(&groups);
}

void dump_print(FILE *out, const struct dump *dump)
{
    dump_print_explanation(out, dump);
    vector_each (note, &dump->profile->notes) {
        fputs("Note: ", out);
        put_printable(out, profile_string(dump->profile, *note));
        fputc('\n', out);
    }
    size_t threads = dump->threads.count, processes = dump->processes.count;
    fprintf(out, "%zu thread%s in %zu process%s, innermost frames first.\n", threads,
            threads == 1 ? "" : "s", processes, processes == 1 ? "" : "es");
    print_stacks(out, dump);
    dump_print_tasks(out, dump);
}
