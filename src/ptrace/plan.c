#include "ptrace/plan.h"

#include "util/clock.h"

#include <string.h>

void plan_add(struct plan *plan, struct system_call call, int64_t wanted)
{
    struct detour_step *step = &plan->steps[plan->step_count++];
    *step = (struct detour_step){.number = call.number,
                                 .wanted = wanted,
                                 .counted_bits = UINT64_MAX,
                                 .frame = plan->detour.frame_address};
    memcpy(step->arguments, call.arguments, sizeof step->arguments);
}

int64_t plan_remaining_ns(struct plan *plan, int64_t timeout_ns)
{
    int64_t *deadline_ns = &plan->detour.frame.deadline_ns;
    if (!*deadline_ns)
        *deadline_ns =
            (plan->sleep ? sleep_start_ns(plan->sleep) : clock_ns(CLOCK_MONOTONIC)) + timeout_ns;
    int64_t remaining_ns = *deadline_ns - clock_ns(CLOCK_MONOTONIC);
    return MAX(remaining_ns, 0);
}

uint64_t plan_push_time(struct plan *plan, int64_t ns)
{
    int64_t time[2] = {ns / NS_PER_S, ns % NS_PER_S};
    return detour_push(&plan->detour, time, sizeof time);
}

bool plan_commit(struct plan *plan, const cpu_state *back)
{
    struct detour *detour = &plan->detour;
    struct system_call first = {.number = plan->steps[0].number};
    memcpy(first.arguments, plan->steps[0].arguments, sizeof first.arguments);
    for (size_t i = 0; i < plan->step_count; i++)
        plan->steps[i].number =
            cpu_own_call_number(detour->tracee->is_32_bit, plan->steps[i].number);

    cpu_state state = *back;
    cpu_jump(&state, detour->code_address + detour->code->step_return,
             detour_push(detour, plan->steps, plan->step_count * sizeof plan->steps[0]));
    cpu_load_call(&state, &first);
    cpu_make_restartable(&state);
    return detour_commit(detour, &state);
}
