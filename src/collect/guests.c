#include "collect/guests.h"

bool guest_remains(const struct guest *guest)
{
    struct task_status status = proc_task_status(guest->pid, guest->pid);
    return status.is_live && !status.has_made_exec && status.start_ns == guest->start_ns;
}

static void forget_ended(struct guests *guests)
{
    size_t kept = 0;
    vector_each (guest, &guests->list)
        if (guest_remains(guest))
            guests->list.items[kept++] = *guest;
    guests->list.count = kept;
    vector_reserve(&guests->list, 2 * kept); /* so that this is seldom done */
}

void guests_add(struct guests *guests, pid_t pid)
{
    if (guests->list.count == guests->list.capacity)
        forget_ended(guests);
    struct guest fresh = {pid, proc_task_status(pid, pid).start_ns};
    vector_each (guest, &guests->list)
        if (guest->pid == pid && guest->start_ns == fresh.start_ns)
            return;
    vector_push(&guests->list, fresh);
}
