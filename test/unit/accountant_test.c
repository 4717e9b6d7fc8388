/* Seeded histories of an imagined process tree, whose true times are known. */
#include "suite.h"

#include "aggregate/accounting/accountant.h"
#include "common/macros.h"

#include <stdio.h>
#include <string.h>

const char suite_name[] = "accountant";

enum { PROCESSES = 12, EVENTS = 3000, LAG = 50, HISTORIES = 200 };

struct process {
    struct process_report now; /* account 0 if the place is free */
    struct process *parent;
    int64_t untold; /* sampled, but the samples are still on their way */
    bool is_paused;
};

struct world {
    struct accountant *accountant;
    struct process processes[PROCESSES];
    uint64_t seed;
    account_id last_account;
    int64_t time;
    int64_t spent, truly_lost; /* outside pauses */
    int64_t sampled, lost, unsampled;
    struct unexplained latest;
    char latest_program[PROGRAM_NAME_BYTES];
};

static void add_unexplained(void *data, const struct unexplained *time)
{
    struct world *world = data;
    ck_assert(time->lost_ns >= 0 && time->unsampled_ns >= 0 && time->time_ns <= world->time);
    world->lost += time->lost_ns;
    world->unsampled += time->unsampled_ns;
    world->latest = *time;
    snprintf(world->latest_program, sizeof world->latest_program, "%s", time->program);
}

static int64_t choose(struct world *world, int64_t count)
{
    return (int64_t)(next_random(&world->seed) % count);
}

static void report(struct world *world, struct process *process)
{
    process->now.time_ns = world->time;
    accountant_report(world->accountant, &process->now);
}

static void tell(struct world *world, struct process *process)
{
    int64_t weight = accountant_explain(world->accountant, process->now.account, process->untold);
    ck_assert(weight >= 0 && weight <= process->untold);
    world->sampled += weight;
    process->untold = 0;
}

static void start(struct world *world, struct process *process, struct process *parent)
{
    account_id id = ++world->last_account;
    *process = (struct process){{id, id, "first", .is_orphan = !parent}, .parent = parent};
    report(world, process);
    accountant_count_threads(world->accountant, id, 1);
}

static void end(struct world *world, struct process *process)
{
    tell(world, process);
    process->now.has_ended = true;
    report(world, process);
    /* Nobody reads the clock of its last moments. */
    int64_t exit_time = process->parent ? choose(world, 3) : 0;
    world->spent += exit_time;
    if (process->parent)
        process->parent->now.children_ns +=
            process->now.cpu_ns + process->now.children_ns + exit_time;
    for (struct process *child = world->processes; child < world->processes + PROCESSES; child++)
        if (child->parent == process) {
            child->parent = NULL;
            child->now.is_orphan = true;
        }
    *process = (struct process){0};
}

enum spending { SAMPLED, LONG_CALL, UNSAMPLED, LOST, UNSEEN_CHILD, SAMPLED_CHILD, SPENDING_COUNT };

static void spend(struct world *world, struct process *process, enum spending kind)
{
    int64_t time = 1 + choose(world, kind == LONG_CALL ? 20 * LAG : LAG);
    world->time += time;
    if (process->is_paused) {
        process->now.cpu_ns += time;
        process->now.excluded_ns += time;
        return;
    }
    world->spent += time;
    *(kind >= UNSEEN_CHILD ? &process->now.children_ns : &process->now.cpu_ns) += time;
    if (kind <= LONG_CALL) {
        tell(world, process);
        process->untold = time;
    } else if (kind == LOST) {
        process->now.lost_ns += time;
        world->truly_lost += time;
    } else if (kind == SAMPLED_CHILD) {
        world->sampled += accountant_explain(world->accountant, ACCOUNT_OF_TREE, time);
    }
}

static void end_period(struct world *world)
{
    int64_t may_wait = 0;
    for (int i = 0; i < PROCESSES; i++) {
        if (world->processes[i].now.account) {
            report(world, &world->processes[i]);
            may_wait += LAG;
        }
    }
    accountant_review(world->accountant, world->time, -1, "unseen");
    accountant_settle(world->accountant);
    int64_t total = world->sampled + world->lost + world->unsampled;
    ck_assert_int_le(total, world->spent);
    ck_assert_int_ge(total, world->spent - may_wait);
    ck_assert_int_le(world->lost, world->truly_lost);
}

static void act(struct world *world)
{
    struct process *process = &world->processes[choose(world, PROCESSES)];
    struct process *other = &world->processes[choose(world, PROCESSES)];
    int64_t deed = choose(world, 100);
    if (!process->now.account)
        start(world, process, other->now.account ? other : NULL);
    else if (deed < 60)
        spend(world, process, choose(world, SPENDING_COUNT));
    else if (deed < 80)
        report(world, process);
    else if (deed < 86)
        tell(world, process);
    else if (deed < 89)
        process->is_paused = !process->is_paused;
    else if (deed < 92)
        snprintf(process->now.program, sizeof process->now.program, "after %d", (int)deed);
    else if (deed < 97)
        end(world, process);
    else
        end_period(world);
}

static void begin(struct world *world, uint64_t seed)
{
    *world = (struct world){accountant_new(LAG, add_unexplained, world), .seed = seed};
}

START_TEST(every_period_adds_up_to_the_kernels_count)
{
    for (uint64_t seed = 1; seed <= HISTORIES; seed++) {
        struct world world;
        begin(&world, seed);
        for (int i = 0; i < EVENTS; i++)
            act(&world);
        for (int i = 0; i < PROCESSES; i++)
            if (world.processes[i].now.account)
                end(&world, &world.processes[i]);
        end_period(&world);
        ck_assert_int_eq(world.sampled + world.lost + world.unsampled, world.spent);
        ck_assert_int_eq(world.lost, world.truly_lost);
        accountant_free(world.accountant);
    }
}
END_TEST

START_TEST(unsampled_time_stays_where_and_whose_it_was)
{
    struct world world;
    struct process *process = world.processes;
    begin(&world, 1);
    start(&world, process, NULL);
    world.time = process->now.cpu_ns = 500;
    report(&world, process);
    strcpy(process->now.program, "second");
    for (int i = 0; i < 1000; i++) {
        tell(&world, process);
        world.time = process->now.cpu_ns += process->untold = 1 + i % LAG;
        report(&world, process);
    }
    end(&world, process);
    ck_assert_int_eq(world.unsampled, 500);
    ck_assert_int_eq(world.latest.time_ns, 500);
    ck_assert_str_eq(world.latest_program, "first");
    accountant_free(world.accountant);
}
END_TEST

START_TEST(a_long_unsampled_run_is_shown_as_it_goes)
{
    struct world world;
    begin(&world, 1);
    start(&world, world.processes, NULL);
    for (int i = 0; i < 100000; i++) {
        world.time = world.processes->now.cpu_ns += 100;
        report(&world, world.processes);
        ck_assert_int_ge(world.unsampled, world.time - 30000);
    }
    ck_assert_int_eq(world.latest.unsampled_ns, 100);
    accountant_free(world.accountant);
}
END_TEST

START_TEST(the_greater_of_perfs_count_and_the_parents_counts_holds)
{
    struct world world;
    begin(&world, 1);
    start(&world, world.processes, NULL);
    world.processes->now.children_ns = 1000;
    report(&world, world.processes);
    accountant_review(world.accountant, world.time, 900, "unseen");
    accountant_settle(world.accountant);
    ck_assert_int_eq(world.unsampled, 1000);
    accountant_review(world.accountant, world.time, 1200, "unseen");
    accountant_settle(world.accountant);
    ck_assert_int_eq(world.unsampled, 1200);
    accountant_free(world.accountant);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_greater_of_perfs_count_and_the_parents_counts_holds);
    tcase_add_test(tests, every_period_adds_up_to_the_kernels_count);
    tcase_add_test(tests, unsampled_time_stays_where_and_whose_it_was);
    tcase_add_test(tests, a_long_unsampled_run_is_shown_as_it_goes);
}
