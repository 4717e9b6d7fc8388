#include "aggregate/image/stalls.h"

#include "aggregate/image/long_turn.h"
#include "profile/names.h"
#include "profile/own_code.h"
#include "profile/stall_list.h"
#include "util/clock.h"

#define MAX_STEP_NS (3600 * NS_PER_S) /* of what a host may claim, so that no sum overflows */

enum { MAX_OPEN_TURNS = 4096, MAX_HELD_PER_PROCESS = 64, MAX_NAMED_PROGRAMS = 5 };
enum { MAX_NAMED_START_UPS = 3 };

/* A turn that goes on, or one of start-up, which is held back in case its process listens later. */
struct open_turn {
    uint32_t pid;
    uint16_t slot;
    bool has_origin; /* its sleeps may be heard of first */
    struct origin origin;
    int64_t last_tick_ns;
    struct long_turn turn;
};

struct known_loop {
    uint32_t pid, slot;
    struct loop_signature signature;
};

/* A long turn that was left out as start-up. */
struct start_up {
    uint32_t pid;
    int64_t start_ns, length_ns;
    char *place; /* NULL in a free entry */
};

struct stalls {
    struct recording *recording;
    int64_t stall_above_ns;
    VECTOR(struct open_turn) open;
    VECTOR(struct known_loop) loops;
    struct string_table programs; /* that have had a loop */
    /* The longest come first. The last only shows that there are more than a note names. */
    struct start_up start_ups[MAX_NAMED_START_UPS + 1];
};

struct stalls *stalls_new(struct recording *recording, int64_t stall_above_ns)
{
    struct stalls *stalls = xmalloc(sizeof *stalls);
    *stalls = (struct stalls){.recording = recording, .stall_above_ns = stall_above_ns};
    return stalls;
}

static void clear_start_ups(struct stalls *stalls)
{
    for (size_t i = 0; i < COUNT_OF(stalls->start_ups); i++)
        free(stalls->start_ups[i].place);
    memset(stalls->start_ups, 0, sizeof stalls->start_ups);
}

void stalls_free(struct stalls *stalls)
{
    clear_start_ups(stalls);
    vector_each (open, &stalls->open)
        table_clear(&open->turn.parts);
    vector_free(&stalls->open);
    vector_free(&stalls->loops);
    string_table_free(&stalls->programs);
    free(stalls);
}

static struct known_loop *find_loop(const struct stalls *stalls, uint32_t pid, uint32_t slot)
{
    vector_each (loop, &stalls->loops)
        if (loop->pid == pid && loop->slot == slot)
            return loop;
    return NULL;
}

static void add_program(struct stalls *stalls, string_id program)
{
    const char *name = profile_string(stalls->recording->profile, program);
    if (stalls->programs.strings.count <= MAX_NAMED_PROGRAMS)
        string_table_intern(&stalls->programs, name, strlen(name));
}

static void add_loop(struct stalls *stalls, uint32_t pid, const struct sampled_thread *thread,
                     uint16_t slot)
{
    add_program(stalls, thread->origin.program);
    if (slot >= MAX_LOOPS)
        return;
    struct known_loop fresh = {pid, slot,
                               loop_signature_of(stalls->recording->profile, thread->loop_stack)};
    struct known_loop *earlier = find_loop(stalls, pid, slot);
    if (earlier)
        *earlier = fresh;
    else
        vector_push(&stalls->loops, fresh);
}

static labels_id with_label(struct profile *profile, labels_id labels, const char *key,
                            const char *value)
{
    return profile_label(profile, labels, key)
               ? labels
               : profile_add_label(profile, labels, profile_add_string(profile, key),
                                   profile_add_string(profile, value));
}

/* The function of the program's own that took most of the turn. The caller frees the text. */
static char *describe_place(const struct profile *profile, const struct open_turn *open,
                            const turn_parts *parts)
{
    uint8_t *owners = owners_of_functions(profile);
    function_id *nearest = nearest_own_functions(profile, owners);
    int64_t *times = XCNEWVEC(int64_t, profile->functions.count);
    stack_id stack = 0;
    vector_each (part, parts) {
        times[nearest[part->stack]] += part->stack ? part->value : 0;
        if (times[nearest[part->stack]] > times[nearest[stack]])
            stack = part->stack;
    }
    function_id function = nearest[stack];
    while (stack && profile_leaf_frame(profile, stack)->function != function)
        stack = profile_stack(profile, stack)->caller;
    char *name = stack ? name_of_frame(profile, NULL, profile_stack(profile, stack)->frame, true)
                       : xstrdup(MARKER_UNSAMPLED);
    free(times);
    free(nearest);
    free(owners);
    return reconcat(name, name, " of ", profile_string(profile, open->origin.program), NULL);
}

static int longest_first(const void *a, const void *b)
{
    const struct start_up *left = a, *right = b;
    return (left->length_ns < right->length_ns) - (left->length_ns > right->length_ns);
}

/* A turn that goes on is judged more than once, and then replaces its earlier entry. */
static void set_aside(struct stalls *stalls, const struct open_turn *open, const turn_parts *parts)
{
    struct start_up fresh = {open->pid, open->turn.start_ns, 0, NULL};
    vector_each (part, parts)
        fresh.length_ns += part->value;
    size_t index = 0;
    while (index < MAX_NAMED_START_UPS && (stalls->start_ups[index].pid != fresh.pid ||
                                           stalls->start_ups[index].start_ns != fresh.start_ns))
        index++;
    struct start_up *entry = &stalls->start_ups[index];
    if (fresh.length_ns <= entry->length_ns)
        return;
    free(entry->place);
    fresh.place = describe_place(stalls->recording->profile, open, parts);
    *entry = fresh;
    qsort(stalls->start_ups, COUNT_OF(stalls->start_ups), sizeof fresh, longest_first);
}

static void visit_parts(struct stalls *stalls, const struct open_turn *open,
                        const turn_parts *parts, value_visitor *visit, void *data)
{
    struct profile *profile = stalls->recording->profile;
    struct origin origin = open->origin;
    if (open->turn.state == TURN_GOES_ON)
        origin.labels = with_label(profile, origin.labels, TURN_LABEL, TURN_UNENDED);
    int64_t time_ns =
        recording_time(stalls->recording, MAX(open->turn.start_ns + open->turn.reported_ns,
                                              stalls->recording->start_ns));
    struct sample largest = {0};
    vector_each (part, parts) {
        struct origin in_state = origin;
        in_state.labels =
            with_label(profile, origin.labels, STATE_LABEL, thread_state_names[part->state]);
        stack_id stack = part->stack
                             ?: profile_add_stack(profile, 0,
                                                  profile_add_named_frame(profile, MARKER_UNSAMPLED,
                                                                          FUNCTION_MARKER));
        struct sample sample = {stack, profile_add_origin(profile, in_state), time_ns, part->value,
                                part->count};
        visit(data, VALUE_STALL, sample);
        largest = sample.value > largest.value ? sample : largest;
    }
    largest.value = largest.count = 1;
    visit(data, VALUE_STALLS, largest);
}

/* Returns whether it is a stall. visit may be NULL. */
static bool judge(struct stalls *stalls, const struct open_turn *open, value_visitor *visit,
                  void *data)
{
    struct profile *profile = stalls->recording->profile;
    turn_parts parts = {0};
    enum turn_verdict verdict =
        open->has_origin ? long_turn_judge(&open->turn, profile, stalls->stall_above_ns, &parts)
                         : TURN_IS_NO_STALL;
    if (verdict == TURN_IS_START_UP)
        set_aside(stalls, open, &parts);
    if (verdict == TURN_IS_OF_POOL_THREAD)
        profile_add_note(profile,
                         "A thread of %s that polls only now and then does not count as a loop.",
                         profile_string(profile, open->origin.program));
    if (verdict == TURN_IS_STALL && visit && parts.count) {
        add_program(stalls, open->origin.program);
        visit_parts(stalls, open, &parts, visit, data);
    }
    vector_free(&parts);
    return verdict == TURN_IS_STALL;
}

static void add_to_recording(void *recording, enum known_value value, struct sample sample)
{
    recording_add_value(recording, value, sample);
}

static void remove_turn(struct stalls *stalls, struct open_turn *open)
{
    table_clear(&open->turn.parts);
    *open = stalls->open.items[--stalls->open.count];
}

static void commit(struct stalls *stalls, struct open_turn *open)
{
    judge(stalls, open, add_to_recording, stalls->recording);
    remove_turn(stalls, open);
}

static struct open_turn *open_turn_of(struct stalls *stalls, uint32_t pid,
                                      const struct turn_record *record)
{
    vector_each (open, &stalls->open)
        if (open->pid == pid && open->slot == record->slot &&
            open->turn.start_ns == record->start_ns)
            return open;
    if (stalls->open.count == MAX_OPEN_TURNS)
        return NULL;
    vector_push(&stalls->open,
                (struct open_turn){.pid = pid,
                                   .slot = record->slot,
                                   .last_tick_ns = record->start_ns,
                                   .turn = {.start_ns = record->start_ns,
                                            .state = TURN_GOES_ON,
                                            .parts = TABLE_MAP(struct turn_part, value)}});
    return &stalls->open.items[stalls->open.count - 1];
}

/* A tick stands for the time before it, of which some may lie before the turn. */
static void take_ticks(struct open_turn *open, const struct sampled_thread *thread)
{
    size_t next = thread->recent_ticks.count;
    while (next && thread->recent_ticks.items[next - 1].time_ns > open->last_tick_ns)
        next--;
    for (; next < thread->recent_ticks.count; next++) {
        const struct recent_tick *tick = &thread->recent_ticks.items[next];
        if (tick->time_ns > open->turn.until_ns)
            break;
        int64_t weight_ns = MIN(tick->weight_ns, tick->time_ns - open->turn.start_ns);
        long_turn_add(&open->turn, (struct turn_part){tick->stack, ACTIVITY_RUNNING, weight_ns, 1});
        open->last_tick_ns = tick->time_ns;
    }
}

static bool is_held(const struct open_turn *open, uint32_t pid)
{
    return open->pid == pid && open->turn.state != TURN_GOES_ON;
}

static size_t count_held(const struct stalls *stalls, uint32_t pid)
{
    size_t count = 0;
    vector_each (open, &stalls->open)
        count += is_held(open, pid);
    return count;
}

static void drop(struct stalls *stalls, struct open_turn *open)
{
    turn_parts parts = {0};
    open->turn.state = TURN_ENDED;
    if (open->turn.traits & TURN_IN_START_UP &&
        long_turn_judge(&open->turn, stalls->recording->profile, stalls->stall_above_ns, &parts) !=
            TURN_IS_NO_STALL)
        set_aside(stalls, open, &parts);
    vector_free(&parts);
    remove_turn(stalls, open);
}

static int64_t off_cpu_ns_of(const struct turn_record *record)
{
    return MIN(MAX(record->off_cpu_ns, 0), MAX_STEP_NS);
}

static void follow(struct stalls *stalls, struct open_turn *open,
                   const struct sampled_thread *thread, const struct turn_record *record)
{
    const struct known_loop *loop = find_loop(stalls, open->pid, record->slot);
    struct long_turn *turn = &open->turn;
    open->has_origin = true;
    open->origin = thread->origin;
    turn->loop = loop ? loop->signature : (struct loop_signature){0};
    turn->traits = record->traits;
    turn->until_ns = record->time_ns;
    turn->queued_ns += off_cpu_ns_of(record);
    turn->state = record->header.flags;
    take_ticks(open, thread);
    if (turn->state == TURN_GOES_ON)
        return;
    turn->is_last =
        turn->state == TURN_LEFT ||
        stack_signs_of(stalls->recording->profile, thread->loop_stack, (struct loop_signature){0})
                .place == PLACE_OUTSIDE;
    if (turn->state == TURN_DROPPED)
        drop(stalls, open);
    else if (!(turn->traits & TURN_IN_START_UP) ||
             count_held(stalls, open->pid) > MAX_HELD_PER_PROCESS)
        commit(stalls, open);
    else if (!judge(stalls, open, NULL, NULL))
        remove_turn(stalls, open);
}

void stalls_apply(struct stalls *stalls, uint32_t pid, const struct sampled_thread *thread,
                  const struct turn_record *record)
{
    enum turn_news news = record->header.flags;
    for (size_t i = stalls->open.count; news == TURN_LISTENING && i-- > 0;)
        if (is_held(&stalls->open.items[i], pid))
            drop(stalls, &stalls->open.items[i]);
    if (thread && news == TURN_FIRST_POLL)
        add_loop(stalls, pid, thread, record->slot);
    bool is_plausible = record->start_ns > 0 && record->start_ns <= record->time_ns &&
                        record->time_ns <= clock_ns(CLOCK_MONOTONIC);
    if (!thread || !is_plausible || news == TURN_FIRST_POLL || news == TURN_LISTENING)
        return;
    struct open_turn *open = open_turn_of(stalls, pid, record);
    if (open && news == TURN_SLEPT)
        long_turn_add(&open->turn, (struct turn_part){thread->loop_stack, thread->loop_state,
                                                      off_cpu_ns_of(record), 1});
    else if (open)
        follow(stalls, open, thread, record);
}

void stalls_end_process(struct stalls *stalls, uint32_t pid)
{
    for (size_t i = stalls->open.count; i-- > 0;)
        if (stalls->open.items[i].pid == pid)
            commit(stalls, &stalls->open.items[i]);
    for (size_t i = stalls->loops.count; i-- > 0;)
        if (stalls->loops.items[i].pid == pid)
            stalls->loops.items[i] = stalls->loops.items[--stalls->loops.count];
}

void stalls_visit_open(struct stalls *stalls, value_visitor *visit, void *data)
{
    vector_each (open, &stalls->open)
        judge(stalls, open, visit, data);
}

static void pass_over(void *data, enum known_value value, struct sample sample)
{
}

void stalls_prepare(struct stalls *stalls)
{
    stalls_visit_open(stalls, pass_over, NULL);
}

void stalls_end_period(struct stalls *stalls)
{
    for (size_t i = stalls->open.count; i-- > 0;) {
        struct open_turn *open = &stalls->open.items[i];
        if (!open->has_origin || open->turn.state != TURN_GOES_ON) {
            remove_turn(stalls, open);
        } else if (judge(stalls, open, NULL, NULL)) {
            open->turn.reported_ns = open->turn.until_ns - open->turn.start_ns;
            open->turn.queued_ns = 0;
            table_clear(&open->turn.parts);
        }
    }
    clear_start_ups(stalls);
}

static void carry_signature(struct compaction *compaction, struct loop_signature *signature)
{
    signature->anchor = profile_add_string(
        compaction->copier.to, profile_string(compaction->copier.from, signature->anchor));
}

void stalls_carry(struct stalls *stalls, struct compaction *compaction)
{
    vector_each (loop, &stalls->loops)
        carry_signature(compaction, &loop->signature);
    vector_each (open, &stalls->open) {
        struct table old = open->turn.parts;
        open->origin = carry_origin(compaction, open->origin);
        carry_signature(compaction, &open->turn.loop);
        open->turn.parts = TABLE_MAP(struct turn_part, value);
        for (uint32_t i = 0; i < old.count; i++) {
            struct turn_part part = *(struct turn_part *)table_at(&old, i);
            part.stack = carry_stack(compaction, part.stack);
            long_turn_add(&open->turn, part);
        }
        table_clear(&old);
    }
}

static char *describe_calm(const struct stalls *stalls)
{
    size_t count = stalls->programs.strings.count;
    char *text = xasprintf("no turn%s took longer than %g ms in the event loops of",
                           stalls->start_ups[0].place ? " after start-up" : "",
                           (double)stalls->stall_above_ns / NS_PER_MS);
    for (size_t i = 0; i < MIN(count, MAX_NAMED_PROGRAMS); i++)
        text = reconcat(text, text, i ? ", " : " ", stalls->programs.strings.items[i], NULL);
    return reconcat(text, text, count > MAX_NAMED_PROGRAMS ? " and more" : "", NULL);
}

static void note_start_ups(const struct stalls *stalls, struct profile *copy)
{
    char *list = xstrdup("");
    for (size_t i = 0; i < MAX_NAMED_START_UPS && stalls->start_ups[i].place; i++) {
        const struct start_up *start_up = &stalls->start_ups[i];
        char length[32];
        snprintf(length, sizeof length, "%.0f ms in ", (double)start_up->length_ns / NS_PER_MS);
        list = reconcat(list, list, i ? ", " : "", length, start_up->place, NULL);
    }
    if (*list)
        profile_add_note(copy, "Long turns are left out as start-up: %s%s.", list,
                         stalls->start_ups[MAX_NAMED_START_UPS].place ? ", and shorter ones" : "");
    free(list);
}

void stalls_describe(const struct stalls *stalls, struct profile *copy)
{
    note_start_ups(stalls, copy);
    bool has_loops = stalls->programs.strings.count;
    if (has_loops)
        vector_push(&copy->figures,
                    (struct figure){FIGURE_STALL_ABOVE, 0, (double)stalls->stall_above_ns});
    const struct metric *metric = stall_metric_of(copy);
    if (metric_total(metric))
        return;
    char *why = has_loops
                    ? describe_calm(stalls)
                    : xstrdup("wick saw no event loop, so it cannot tell whether one stalled. "
                              "It sees those that call the C library's epoll functions");
    bool is_only_event = copy->metric_count == 2; /* the time of stalls, and their number */
    profile_add_note(copy, EMPTY_NOTE "%s: %s.", is_only_event ? "" : " of -e stall", why);
    free(why);
}
