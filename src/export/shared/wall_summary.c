#include "export/shared/wall_summary.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "profile/languages.h"
#include "profile/names.h"
#include "profile/own_code.h"
#include "profile/stall_list.h"
#include "profile/thread_states.h"

enum { FUNCTIONS_PER_STATE = 3, LOCKOUT_PER_RUN = 4 };

#define LIFELONG_SHARE 0.98

/* What a stack shows its wait to be for. */
enum cause { FOR_UNKNOWN, FOR_ANSWER, FOR_WORK };

enum group_kind { BUSY, PARKED, IDLE, GROUP_KINDS };

/* A thread's time in one state and function; or with 0 as thread, that of a group. */
struct place {
    uint32_t thread, state;
    function_id function;
    uint32_t cause;
    int64_t value;
};

struct thread {
    uint32_t pid, tid;
    int64_t total, held_up;    /* the first is without the second, which grows with the load */
    int64_t running, busyness; /* the second is without time in the queue for a CPU */
    int64_t own_waits;         /* those outside the platform's code */
    int64_t native_waits;      /* those in the platform's native code, with no language above it */
    bool is_helper; /* not the busiest of its process, whose waits are what holds the program up */
    bool is_in_group[GROUP_KINDS];
    int64_t locked_out;      /* its time in waits for locks */
    int64_t longest_lockout; /* in its process, of a thread that hardly runs; a GIL is passed on */
};

static void add_place(struct table *places, struct place place)
{
    int64_t value = place.value;
    place.value = 0;
    ((struct place *)table_at(places, table_intern(places, &place)))->value += value;
}

enum {
    /* From the frames between a stack's leaf and the program's own code: */
    LISTENS = 1,
    AWAITS_RESULT = 2,
    SERVES_REQUEST = 4,
    RUNS_TASK = 8,
    /* From the callers of that code, or for a request also those of a library's code: */
    IS_IN_REQUEST = 16,
    IS_IN_TASK = 32,
    /* From the innermost frame of a library, and the platform's frames that it has called: */
    AWAITS_WORK = 64,
    /* As RUNS_TASK, where the program may have handed the pool a library's function: */
    RUNS_ANY_FUNCTION = 128,
    /* From the system call's wrapper, or a runtime's function that polls for room instead: */
    SENDS = 256,
    /* As AWAITS_WORK, where the result that the platform's frames await is the server's end: */
    AWAITS_END = 512,
};

static uint16_t purpose_of_text(const char *text)
{
    return (any_language_matches(awaits_result, text) ? AWAITS_RESULT : 0) |
           (any_language_matches(serves_request, text) ? SERVES_REQUEST : 0) |
           (any_language_matches(runs_task, text) ? RUNS_TASK : 0) |
           (any_language_matches(idles_server, text) ? AWAITS_WORK : 0) |
           (any_language_matches(awaits_end, text) ? AWAITS_END : 0);
}

/* Combines what a function's name and file say with the purpose of its callers. */
static uint16_t purpose_of_call(uint16_t above, uint16_t named, enum owner owner)
{
    uint16_t in_request = above & (SERVES_REQUEST | IS_IN_REQUEST) ? IS_IN_REQUEST : 0;
    if (owner == OWNER_PROGRAM)
        return in_request | (above & (RUNS_TASK | IS_IN_TASK) ? IS_IN_TASK : 0);
    if (owner == OWNER_LANGUAGE_LIBRARY) /* an application may be installed as a package */
        return in_request | (above & ~(AWAITS_WORK | AWAITS_END)) | named;
    uint16_t purpose = above | named;
    return purpose & SERVES_REQUEST ? purpose & ~AWAITS_WORK : purpose;
}

/* For each stack, what its frames say of why it waits. */
static uint16_t *find_purposes(const struct profile *profile, const uint8_t *owners)
{
    uint16_t *by_function = XCNEWVEC(uint16_t, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const char *name = profile_string(profile, profile_function(profile, id)->name);
        const char *file = profile_string(profile, profile_function(profile, id)->file);
        by_function[id] = (any_language_matches(listens, name) ? LISTENS : 0) |
                          purpose_of_text(name) | purpose_of_text(file);
        const struct language *language = language_of_kind(profile_function(profile, id)->kind);
        if (patterns_match(language->sends, name))
            by_function[id] |= SENDS;
        if (by_function[id] & RUNS_TASK && language->any_function_is_task)
            by_function[id] |= RUNS_ANY_FUNCTION;
    }
    uint16_t *purposes = XCNEWVEC(uint16_t, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        function_id function = profile_leaf_frame(profile, id)->function;
        uint16_t above = purposes[profile_stack(profile, id)->caller];
        purposes[id] = purpose_of_call(above, by_function[function], owners[function]);
    }
    free(by_function);
    return purposes;
}

static enum cause cause_of_wait(enum thread_activity state, uint16_t purpose, bool has_own_code)
{
    if (purpose & IS_IN_REQUEST || (state == ACTIVITY_SOCKET && purpose & SENDS))
        return FOR_ANSWER;
    if (purpose & AWAITS_END || (purpose & AWAITS_WORK && !(purpose & AWAITS_RESULT)))
        return FOR_WORK;
    bool has_asked = purpose & AWAITS_RESULT ||
                     (state == ACTIVITY_TIMER && purpose & (IS_IN_TASK | RUNS_ANY_FUNCTION)) ||
                     (state == ACTIVITY_SOCKET && !(purpose & LISTENS));
    return (has_own_code || purpose & RUNS_ANY_FUNCTION) && has_asked ? FOR_ANSWER : FOR_UNKNOWN;
}

static struct table gather_places(const struct profile *profile, const struct identity *identities,
                                  const uint8_t *owners, const struct metric *metric,
                                  struct table *threads)
{
    struct table places = TABLE_MAP(struct place, value);
    function_id *nearest = nearest_own_functions(profile, owners);
    uint16_t *purposes = find_purposes(profile, owners);
    samples_each (sample, metric) {
        const struct origin *origin = profile_origin(profile, sample->origin);
        enum thread_activity state = thread_state_of(profile, sample->origin);
        if (state == ACTIVITY_COUNT)
            continue;
        uint32_t thread =
            table_intern(threads, &(struct thread){.pid = origin->pid, .tid = origin->tid});
        function_id function = nearest[sample->stack];
        enum cause cause =
            cause_of_wait(state, purposes[sample->stack], owners[function] == OWNER_PROGRAM);
        add_place(&places,
                  (struct place){thread, state, identities[function].first, cause, sample->value});
    }
    free(purposes);
    free(nearest);
    return places;
}

static int compare_ages(const void *a, const void *b)
{
    const struct thread *left = *(struct thread *const *)a, *right = *(struct thread *const *)b;
    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    return left->tid - left->pid < right->tid - right->pid ? -1 : 1; /* ids wrap around */
}

/* Among threads that hardly run, chance decides which runs most. So the main thread has a head
 * start. It is the second where the first waits in the platform's native code, as in Java. */
static void give_head_starts(struct thread **threads, size_t count)
{
    qsort(threads, count, sizeof *threads, compare_ages);
    for (size_t i = 0; i < count; i++) {
        struct thread *thread = threads[i];
        const struct thread *before = i ? threads[i - 1] : NULL;
        bool follows_launcher =
            before && before->tid == thread->pid && before->native_waits > before->total / 2;
        if (thread->tid == thread->pid || follows_launcher)
            thread->busyness += (int64_t)((1 - LIFELONG_SHARE) * (double)thread->own_waits);
    }
}

static int compare_threads(const void *a, const void *b)
{
    const struct thread *left = *(struct thread *const *)a, *right = *(struct thread *const *)b;
    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    return (left->busyness < right->busyness) - (left->busyness > right->busyness);
}

static bool is_held_up(const struct place *place)
{
    return place->state == ACTIVITY_QUEUED || place->state == ACTIVITY_LOCK ||
           place->state == ACTIVITY_DISK;
}

static void find_helpers(struct table *threads, const struct table *places, const uint8_t *owners)
{
    for (uint32_t i = 0; i < places->count; i++) {
        const struct place *place = table_at(places, i);
        struct thread *thread = table_at(threads, place->thread);
        bool is_seen = owners[place->function] != OWNER_NONE || place->state != ACTIVITY_OTHER;
        *(is_seen && !is_held_up(place) ? &thread->total : &thread->held_up) += place->value;
        if (place->state == ACTIVITY_RUNNING || place->state == ACTIVITY_QUEUED)
            thread->running += place->value;
        if (place->state == ACTIVITY_RUNNING)
            thread->busyness += place->value;
        else if (!owner_is_platform(owners[place->function]))
            thread->own_waits += place->value;
        else if (owners[place->function] != OWNER_LANGUAGE_PLATFORM && !is_held_up(place))
            thread->native_waits += place->value;
        if (place->state == ACTIVITY_LOCK)
            thread->locked_out += place->value;
    }
    VECTOR(struct thread *) order = {0};
    for (uint32_t i = 0; i < threads->count; i++)
        if (((struct thread *)table_at(threads, i))->tid)
            vector_push(&order, table_at(threads, i));
    if (order.count) {
        give_head_starts(order.items, order.count);
        qsort(order.items, order.count, sizeof(struct thread *), compare_threads);
    }
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        int64_t longest = 0;
        for (; end < order.count && order.items[end]->pid == order.items[first]->pid; end++)
            if (order.items[end]->locked_out / LOCKOUT_PER_RUN > order.items[end]->running)
                longest = MAX(longest, order.items[end]->locked_out);
        for (size_t i = first + 1; i < end; i++) {
            order.items[i]->is_helper = true;
            order.items[i]->longest_lockout = longest;
        }
    }
    vector_free(&order);
}

/* Where the stack shows no cause, a helper is idle if it is not in the program's code. In that
 * code, a wait for work looks like one for an answer that never comes, so one that lasts the
 * helper's life is only called parked. Samples name no holder of a lock, so a sleep of the
 * program's own may be what keeps another thread out, if that waits for at least half as long. */
static enum group_kind group_of(const uint8_t *owners, const struct thread *thread,
                                const struct place *place)
{
    if (place->state == ACTIVITY_RUNNING || is_held_up(place) || place->cause == FOR_ANSWER)
        return BUSY;
    if (place->cause == FOR_WORK ||
        (thread->is_helper && owner_is_platform(owners[place->function])))
        return IDLE;
    if (place->state == ACTIVITY_TIMER && owners[place->function] == OWNER_PROGRAM &&
        thread->longest_lockout > place->value / 2)
        return BUSY;
    bool is_its_life = (double)place->value >= LIFELONG_SHARE * (double)thread->total &&
                       place->value >= thread->held_up;
    return thread->is_helper && is_its_life ? PARKED : BUSY;
}

struct group {
    int64_t total, by_state[ACTIVITY_COUNT];
    size_t thread_count;
    struct table places;
};

static int compare_places(const void *a, const void *b, void *data)
{
    const struct place *left = a, *right = b;
    const int64_t *by_state = data;
    if (left->state == right->state)
        return (left->value < right->value) - (left->value > right->value);
    if (by_state[left->state] != by_state[right->state])
        return by_state[left->state] > by_state[right->state] ? -1 : 1;
    return left->state < right->state ? -1 : 1;
}

/* Sorts the places, after which their table can only be cleared. */
static void print_group(FILE *out, const struct profile *profile, const struct identity *identities,
                        const struct metric *metric, struct group *group)
{
    struct place *first = group->places.items, *end = first + group->places.count;
    qsort_r(first, group->places.count, sizeof *first, compare_places, group->by_state);
    int width = quantity_column_width(metric, group->total);
    while (first < end) {
        uint32_t state = first->state;
        fprintf(out, "%7s %*s  %-9s", quantity_share(group->by_state[state], group->total).text,
                width, quantity_of(metric, group->by_state[state]).text, thread_state_names[state]);
        for (int listed = 0; first < end && first->state == state; first++, listed++) {
            if (listed >= FUNCTIONS_PER_STATE || (listed && first->value < group->total / 200))
                continue;
            char *name = name_of_function(profile, identities, first->function);
            fprintf(out, "%s %s (%s)", listed ? "," : "  in", name,
                    quantity_share(first->value, group->total).text);
            free(name);
        }
        fputc('\n', out);
    }
}

static void print_heading(FILE *out, const struct group *groups, enum group_kind kind)
{
    size_t count = groups[kind].thread_count;
    const char *plural = count == 1 ? "" : "s";
    if (kind == PARKED)
        fprintf(out, "Parked in one wait, for work or for what never came, in %zu thread%s:\n",
                count, plural);
    else if (kind == IDLE)
        fprintf(out, "Idle, in %zu thread%s waiting for work:\n", count, plural);
    else
        fprintf(out, "By state%s:\n",
                groups[PARKED].total || groups[IDLE].total
                    ? ", without the waits that are set apart below"
                    : "");
}

static bool has_thread_states(const struct profile *profile, const struct metric *metric)
{
    samples_each (sample, metric)
        if (thread_state_of(profile, sample->origin) != ACTIVITY_COUNT)
            return true;
    return false;
}

bool wall_summary_print(FILE *out, const struct profile *profile, const struct metric *metric,
                        bool has_libraries)
{
    if (!has_thread_states(profile, metric))
        return false;
    struct table threads = TABLE_MAP(struct thread, total);
    struct identity *identities = identities_of(profile, IN_STACK, NULL);
    uint8_t *owners = owners_of_functions(profile);
    struct table places = gather_places(profile, identities, owners, metric, &threads);
    find_helpers(&threads, &places, owners);
    has_libraries &= metric != stall_metric_of(profile); /* no thread idles in a stall */
    struct group groups[GROUP_KINDS];
    for (int kind = 0; kind < GROUP_KINDS; kind++)
        groups[kind] = (struct group){.places = TABLE_MAP(struct place, value)};
    for (uint32_t i = 0; i < places.count; i++) {
        struct place place = *(struct place *)table_at(&places, i);
        struct thread *thread = table_at(&threads, place.thread);
        enum group_kind kind = has_libraries ? group_of(owners, thread, &place) : BUSY;
        groups[kind].thread_count += !thread->is_in_group[kind];
        thread->is_in_group[kind] = true;
        place.thread = place.cause = 0;
        groups[kind].total += place.value;
        groups[kind].by_state[place.state] += place.value;
        add_place(&groups[kind].places, place);
    }
    bool has_states = groups[BUSY].places.count;
    for (int kind = 0; kind < GROUP_KINDS; kind++) {
        if (groups[kind].places.count) {
            print_heading(out, groups, kind);
            print_group(out, profile, identities, metric, &groups[kind]);
        }
        table_clear(&groups[kind].places);
    }
    table_clear(&places);
    table_clear(&threads);
    free(owners);
    free(identities);
    return has_states;
}
