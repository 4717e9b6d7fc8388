#include "aggregate/accounting/accountant.h"

#include "common/macros.h"
#include "util/id_table.h"
#include "util/vector.h"

#include <stdio.h>

enum { MAX_STEPS = 256 };

/* Far above anything real, so that no sum overflows whatever a host claims. */
#define MAX_EXPLAINED (INT64_MAX >> 12)

/* A step of unexplained time: by time_ns the process's clock was ahead of its samples by gap_ns,
 * and the samples have not caught up since. */
struct step {
    int64_t time_ns, gap_ns, lost_ns;
    char program[PROGRAM_NAME_BYTES];
};

struct account {
    struct process_report latest; /* first, since the table wants the id there */
    int64_t clock_ns;             /* less what is excluded */
    int64_t explained_ns;         /* by samples */
    int64_t shown_ns, shown_lost_ns;
    int64_t shown_early_ns; /* while a thread could still explain it */
    int64_t threads;
    VECTOR(struct step) steps; /* not yet shown; their gaps rise */
};

struct accountant {
    htab_t accounts;
    struct account unseen; /* of the processes that ended before anyone saw them, and of exits */
    int64_t ended_ns;      /* the profile's time of all that have ended */
    int64_t counted_ns;    /* their part in the sum of the parents' counts, less what has a place */
    int64_t lag_ns;
    unexplained_visitor *show;
    void *data;
};

static void free_account(void *account)
{
    vector_free(&((struct account *)account)->steps);
    free(account);
}

struct accountant *accountant_new(int64_t lag_ns, unexplained_visitor *show, void *data)
{
    struct accountant fresh = {id_table_new(free_account), .lag_ns = lag_ns, show, data};
    return xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

void accountant_free(struct accountant *accountant)
{
    htab_delete(accountant->accounts);
    vector_free(&accountant->unseen.steps);
    free(accountant);
}

static int64_t gap_of(const struct account *account)
{
    return account->clock_ns - account->explained_ns;
}

/* Samples explain the latest time first, so a gap that shrinks takes back the latest steps. */
static void note_gap(struct account *account)
{
    struct step step = {account->latest.time_ns, gap_of(account), 0, ""};
    if (account->latest.pid)
        memcpy(step.program, account->latest.program, sizeof step.program);
    while (account->steps.count &&
           account->steps.items[account->steps.count - 1].gap_ns >= gap_of(account))
        step = account->steps.items[--account->steps.count];
    step.gap_ns = gap_of(account);
    step.lost_ns = account->latest.lost_ns;
    if (step.gap_ns > account->shown_ns)
        vector_push(&account->steps, step);
}

/* Puts the first `count` steps into the profile, except the time that running threads' samples may
 * yet explain. */
static void show_steps(struct accountant *accountant, struct account *account, size_t count)
{
    int64_t sure_ns = MAX(gap_of(account) - account->threads * accountant->lag_ns,
                          MIN(account->latest.lost_ns, gap_of(account)));
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        const struct step *step = &account->steps.items[i];
        int64_t ns = MAX(MIN(step->gap_ns, sure_ns) - account->shown_ns, 0);
        /* A source may report lost samples late, when the remaining steps are too small to hold
         * their time. An earlier step then takes the excess. */
        int64_t lost_by_ns =
            MAX(step->lost_ns, account->latest.lost_ns - MAX(sure_ns - step->gap_ns, 0));
        int64_t lost_ns = MAX(MIN(lost_by_ns - account->shown_lost_ns, ns), 0);
        const char *program = step->program[0] ? step->program : account->latest.program;
        if (ns)
            accountant->show(accountant->data,
                             &(struct unexplained){account->latest.pid, program, step->time_ns,
                                                   lost_ns, ns - lost_ns});
        account->shown_ns += ns;
        account->shown_lost_ns += lost_ns;
        account->shown_early_ns += account->threads ? ns - lost_ns : 0;
        done += step->gap_ns <= account->shown_ns;
    }
    /* A caller that passes only some of the steps needs their room, so they all go. Gaps are
     * cumulative, so the next step still holds any time that was not shown. */
    done = count < account->steps.count ? count : done;
    account->steps.count -= done;
    if (done)
        memmove(account->steps.items, account->steps.items + done,
                account->steps.count * sizeof(struct step));
}

static void settle(struct accountant *accountant, struct account *account)
{
    note_gap(account);
    show_steps(accountant, account, account->steps.count);
}

static void add_step(struct accountant *accountant, struct account *account)
{
    note_gap(account);
    if (account->steps.count > MAX_STEPS)
        show_steps(accountant, account, MAX_STEPS / 2);
}

/* Samples may be ahead of the last reading of a clock that is gone. */
static int64_t total_of(const struct account *account)
{
    return MAX(account->clock_ns, account->explained_ns + account->shown_ns);
}

static void close_account(struct accountant *accountant, struct account *account)
{
    account->threads = 0;
    settle(accountant, account);
    accountant->ended_ns += total_of(account);
    /* A parent that waits takes over the child's clock and the child's own count. */
    accountant->counted_ns += account->latest.is_orphan
                                  ? account->latest.children_ns
                                  : -(total_of(account) + account->latest.excluded_ns);
    htab_remove_elt(accountant->accounts, &(account_id){account->latest.account});
}

void accountant_report(struct accountant *accountant, const struct process_report *report)
{
    void **slot = htab_find_slot(accountant->accounts, &report->account, INSERT);
    struct account *account = *slot = *slot ?: xcalloc(1, sizeof *account);
    account->latest = *report;
    account->clock_ns = MAX(account->clock_ns, report->cpu_ns - report->excluded_ns);
    if (report->has_ended)
        close_account(accountant, account);
    else
        add_step(accountant, account);
}

int64_t accountant_explain(struct accountant *accountant, account_id id, int64_t ns)
{
    struct account *account =
        id == ACCOUNT_OF_TREE ? &accountant->unseen : htab_find(accountant->accounts, &id);
    if (!account)
        return ns;
    int64_t shown_ns = MIN(MAX(ns - accountant->lag_ns, 0), account->shown_early_ns);
    if (llabs(account->explained_ns + ns) > MAX_EXPLAINED)
        return 0;
    account->shown_early_ns -= shown_ns;
    account->explained_ns += ns - shown_ns;
    return ns - shown_ns;
}

void accountant_count_threads(struct accountant *accountant, account_id id, int change)
{
    struct account *account = htab_find(accountant->accounts, &id);
    if (account)
        account->threads += change;
}

struct sums {
    int64_t own_ns, children_ns;
};

static int add_up(void **slot, void *data)
{
    const struct account *account = *slot;
    struct sums *sums = data;
    sums->own_ns += total_of(account);
    sums->children_ns += account->latest.children_ns;
    return 1;
}

void accountant_review(struct accountant *accountant, int64_t time_ns, int64_t total_ns,
                       const char *unseen_program)
{
    struct sums sums = {accountant->ended_ns, accountant->counted_ns};
    htab_traverse_noresize(accountant->accounts, add_up, &sums);
    struct account *unseen = &accountant->unseen;
    /* Either count may be short. The parents' counts lack orphans, and perf's lacks the last part
     * of each exit, which comes after the kernel has removed the events. */
    unseen->clock_ns =
        total_ns >= 0 ? MAX(total_ns - sums.own_ns, sums.children_ns) : sums.children_ns;
    unseen->latest.time_ns = time_ns;
    snprintf(unseen->latest.program, sizeof unseen->latest.program, "%s", unseen_program);
    add_step(accountant, unseen);
}

static int settle_slot(void **slot, void *accountant)
{
    settle(accountant, *slot);
    return 1;
}

void accountant_settle(struct accountant *accountant)
{
    htab_traverse_noresize(accountant->accounts, settle_slot, accountant);
    settle(accountant, &accountant->unseen);
}
