#include "host/session/old_rings.h"

#include "host/signal/channel.h"
#include "host/signal/kernel.h"

enum { MAX_WAITING = 16 }; /* any further ring stays mapped */

static struct ring waiting[MAX_WAITING];
static _Atomic int count;

void old_rings_unmap(void)
{
    /* A ring leaves the list first, or a fork meanwhile would have its child unmap it again. */
    for (int left; (left = count) && !channel.users;) {
        struct ring ring = waiting[left - 1];
        if (atomic_compare_exchange_strong(&count, &left, left - 1))
            kernel_call(SYS_munmap, ring.control, ring_bytes(ring.cell_count));
    }
}

void old_rings_add(struct ring ring)
{
    old_rings_unmap();
    if (count < MAX_WAITING) {
        waiting[count] = ring;
        count++;
    }
    old_rings_unmap();
}
