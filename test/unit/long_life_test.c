/* What a host must not run out of, over many recordings or a very long one. */
#include "suite.h"

#include "host/ruby/signal/frame_table.h"
#include "host/ruby/signal/layout.h"
#include "host/session/old_rings.h"
#include "host/signal/channel.h"
#include "host/signal/function_names.h"
#include "host/signal/kernel.h"

#include <sys/mman.h>
#include <unistd.h>

const char suite_name[] = "long life";

/* The library's own version would bring its seccomp filters along. */
long kernel_call6(long number, long a, long b, long c, long d, long e, long f)
{
    return syscall(number, a, b, c, d, e, f);
}

static struct ring map_ring(void)
{
    return ring_view(mmap(NULL, ring_bytes(RING_MIN_CELLS), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                     RING_MIN_CELLS);
}

static bool is_mapped(struct ring ring)
{
    return msync(ring.control, ring_bytes(ring.cell_count), MS_ASYNC) == 0;
}

START_TEST(an_old_ring_is_unmapped_once_no_thread_can_be_in_it)
{
    struct ring first = map_ring(), second = map_ring(), third = map_ring();
    channel.users = 1;
    old_rings_add(first);
    old_rings_add(second);
    ck_assert(is_mapped(first) && is_mapped(second));
    channel.users = 0;
    old_rings_unmap();
    ck_assert(!is_mapped(first) && !is_mapped(second));
    old_rings_add(third);
    ck_assert(!is_mapped(third));
}
END_TEST

START_TEST(function_ids_start_over_only_where_old_ones_are_forgotten)
{
    static struct sent_names names;
    sent_names = &names;
    channel.ring = map_ring();
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "hot"), 1);
    channel.ring.control->last_id[ID_FUNCTION] = MAX_FUNCTION_ID;
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "new"), 0);

    channel.names_epoch = 1;
    channel.ring.control->last_id[ID_FUNCTION] = MAX_FUNCTION_ID - 1;
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "last"), MAX_FUNCTION_ID);
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "new"), 1);
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "hot"), 2);
    ck_assert_uint_eq(function_name_of(FUNCTION_JIT, "new"), 1);
}
END_TEST

START_TEST(ruby_ids_start_over_around_those_in_use)
{
    static struct frame_entry entries[3];
    static _Atomic uint16_t slots[FRAME_SLOTS];
    static const VALUE code[] = {TYPE_INSTRUCTIONS, TYPE_INSTRUCTIONS, TYPE_INSTRUCTIONS};
    frame_table.entries = entries;
    frame_table.slots = slots;
    channel.ring = map_ring();
    channel.names_epoch = 1;
    ck_assert_uint_eq(frame_table_id((VALUE)&code[0], FRAME_ALIVE), 1);
    channel.ring.control->last_id[ID_FUNCTION] = MAX_FUNCTION_ID - 1;
    ck_assert_uint_eq(frame_table_id((VALUE)&code[1], FRAME_ALIVE), MAX_FUNCTION_ID);
    ck_assert_uint_eq(frame_table_id((VALUE)&code[2], FRAME_ALIVE), 2);
    ck_assert_uint_eq(frame_table_id((VALUE)&code[0], FRAME_ALIVE), 1);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_old_ring_is_unmapped_once_no_thread_can_be_in_it);
    tcase_add_test(tests, function_ids_start_over_only_where_old_ones_are_forgotten);
    tcase_add_test(tests, ruby_ids_start_over_around_those_in_use);
}
