#include "host/python/outside/task_picker.h"

#include "common/macros.h"

#include <string.h>

enum { PICKS = 96, LEAST_PICKS = 2, PROMPT_PICKS = 64, NEW_PICKS = 32, LEAST_SLOTS = 256 };

/* Busy tasks that hide among thousands that were never picked make totals noisy. So looks save up
 * picks, with which a crowd of tasks is sorted at once. */
enum { MOST_SAVED_PICKS = 1 << 14 };
static uint32_t saved_picks = MOST_SAVED_PICKS;

/* The rest of the strata go by a stack's hash. */
enum stratum { NEW, NEVER_PICKED, ENDED, FIRST_BY_STACK, STRATA = 512 };

static struct known_task {
    uint64_t task;
    uint32_t tag;
    uint16_t stratum;
    bool is_listed, is_visited; /* in this look */
} known[MAX_KNOWN_TASKS];
static uint32_t known_count;

static uint32_t slots[2 * MAX_KNOWN_TASKS]; /* each is 0, or 1 more than an index of known */
static uint32_t slot_count = LEAST_SLOTS;

static task_visitor *visit;
static uint32_t prompt_picks; /* that this look has left */

void task_picker_begin(task_visitor *visitor)
{
    visit = visitor;
    prompt_picks = PROMPT_PICKS;
}

static void pick(struct known_task *entry, double count)
{
    uint64_t hash = visit(entry->task, count);
    entry->stratum = hash ? FIRST_BY_STACK + hash % (STRATA - FIRST_BY_STACK) : ENDED;
}

static uint32_t *slot_of(uint64_t task)
{
    uint32_t at = task * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    while (slots[at &= slot_count - 1] && known[slots[at] - 1].task != task)
        at++;
    return &slots[at];
}

/* Drops the tasks that have ended, and leaves room for as many as remain. */
static void rebuild(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < known_count; i++)
        if (known[i].stratum != ENDED)
            known[kept++] = known[i];
    known_count = kept;
    for (slot_count = LEAST_SLOTS; slot_count < MIN(3 * kept, COUNT_OF(slots));)
        slot_count *= 2;
    memset(slots, 0, slot_count * sizeof *slots);
    for (uint32_t i = 0; i < kept; i++)
        *slot_of(known[i].task) = i + 1;
}

bool task_picker_list(uint64_t task, uint32_t tag)
{
    if (2 * known_count >= slot_count && slot_count < COUNT_OF(slots))
        rebuild();
    uint32_t *slot = slot_of(task);
    if (!*slot && known_count == MAX_KNOWN_TASKS)
        return true;
    if (!*slot) {
        known[known_count] = (struct known_task){.task = task, .stratum = ENDED};
        *slot = ++known_count;
    }
    struct known_task *entry = &known[*slot - 1];
    bool was_known = entry->stratum != ENDED && entry->tag == tag;
    entry->tag = tag;
    entry->is_listed = true;
    if (was_known || entry->is_visited)
        return was_known;
    entry->stratum = NEW;
    /* A delay between listing and picking would go missing from the first wait of every task. */
    if (prompt_picks) {
        prompt_picks--;
        entry->is_visited = true;
        pick(entry, 1);
    }
    return was_known;
}

static uint32_t random_below(uint32_t bound)
{
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 32) * bound >> 32;
}

/* Picks come at even steps from a random start: each task adds `picks` to the credit, and a pick
 * costs `size`. */
static struct quota {
    uint32_t size, picks, credit;
} quotas[STRATA];

static void set_quotas(bool is_whole_list, bool wants_all)
{
    uint32_t used = 0;
    memset(quotas, 0, sizeof quotas);
    for (struct known_task *entry = known; entry < known + known_count; entry++) {
        if (is_whole_list && !entry->is_listed)
            entry->stratum = ENDED;
        entry->is_listed = false;
        if (!entry->is_visited || entry->stratum == ENDED)
            used += !quotas[entry->stratum].size++ && entry->stratum >= FIRST_BY_STACK;
    }
    bool picks_all = wants_all || known_count - quotas[ENDED].size <= PICKS;
    for (enum stratum stratum = 0; stratum < STRATA; stratum++) {
        struct quota *quota = &quotas[stratum];
        uint32_t picks = stratum < ENDED ? NEW_PICKS : MAX(PICKS / MAX(used, 1), LEAST_PICKS);
        if (stratum == NEVER_PICKED)
            picks = saved_picks = MIN(saved_picks + NEW_PICKS, MOST_SAVED_PICKS);
        quota->picks = stratum == ENDED ? 0 : picks_all ? quota->size : MIN(picks, quota->size);
        quota->credit = random_below(quota->size);
    }
    saved_picks -= MIN(quotas[NEVER_PICKED].picks, saved_picks);
}

uint32_t task_picker_pick(bool is_whole_list, bool wants_all)
{
    set_quotas(is_whole_list, wants_all);
    /* The newest come first, since they are the likeliest to end meanwhile. */
    for (uint32_t i = known_count; i-- > 0;) {
        struct known_task *entry = &known[i];
        struct quota *quota = &quotas[entry->stratum];
        bool is_visited = entry->is_visited;
        entry->is_visited = false;
        if (entry->stratum == NEW)
            entry->stratum = NEVER_PICKED;
        if (is_visited || (quota->credit += quota->picks) < quota->size)
            continue;
        quota->credit -= quota->size;
        pick(entry, (double)quota->size / quota->picks);
    }
    uint32_t count = known_count - quotas[ENDED].size;
    if (quotas[ENDED].size > count + LEAST_SLOTS ||
        (known_count == MAX_KNOWN_TASKS && quotas[ENDED].size))
        rebuild();
    return count;
}
