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

static bool is_known(const struct guests *guests, pid_t pid)
{
    vector_each (guest, &guests->list)
        if (guest->pid == pid && guest_remains(guest))
            return true;
    return false;
}

void guests_add(struct guests *guests, pid_t member_pid, pid_t pid)
{
    /* In a pid namespace of its own, its number is another process's here. */
    pid_t parent = proc_parent(pid);
    if ((parent != member_pid && !is_known(guests, parent)) || is_known(guests, pid))
        return;
    if (guests->list.count == guests->list.capacity)
        forget_ended(guests);
    vector_push(&guests->list, (struct guest){pid, proc_task_status(pid, pid).start_ns});
}
