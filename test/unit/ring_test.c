/* Also built under ThreadSanitizer. */
#include "suite.h"

#include "collect/sources/ring/ring_reader.h"
#include "common/macros.h"
#include "host/signal/ring_writer.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const char suite_name[] = "ring";

enum { CELLS = 256, PRODUCERS = 6, SOURCES = 2 * PRODUCERS, MAX_WORDS = 40 };

static struct ring ring;
static struct ring_reader reader;
static _Atomic uint64_t sent, refused, given_up;
static uint64_t received, last_serial[SOURCES];

static void set_up(void)
{
    void *mapping =
        mmap(NULL, ring_bytes(CELLS), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ring = ring_view(mapping, CELLS);
    reader = (struct ring_reader){.ring = ring};
}

static size_t word_count(uint64_t serial)
{
    return 2 + serial * 7 % (MAX_WORDS - 1);
}

/* Every word follows from the first two, so a torn record shows. */
static void fill(uint64_t *words, uint64_t source, uint64_t serial)
{
    words[0] = source;
    words[1] = serial;
    for (size_t i = 2; i < word_count(serial); i++)
        words[i] = (source << 40) + serial * i;
}

static void produce(uint64_t source, uint64_t serial)
{
    struct reservation reservation = ring_reserve(&ring, word_count(serial) * sizeof(uint64_t));
    if (!reservation.bytes) {
        refused++;
        return;
    }
    fill(reservation.bytes, source, serial);
    if (ring_commit(reservation))
        sent++;
    else
        given_up++;
}

static void check_record(void *unused, const void *bytes, size_t size)
{
    const uint64_t *words = bytes;
    uint64_t expected[MAX_WORDS], source = words[0], serial = words[1];
    fill(expected, source, serial);
    if (source >= SOURCES || serial <= last_serial[source] || word_count(serial) * 8 > size ||
        memcmp(words, expected, word_count(serial) * 8) != 0)
        ck_abort_msg("record %lu of source %lu is torn or out of order", serial, source);
    last_serial[source] = serial;
    received++;
}

static uint64_t drain(int64_t now_ns)
{
    return ring_drain(&reader, now_ns, false, check_record, NULL);
}

static __thread uint64_t own_source, nested_serial;
static _Atomic int running;

static void on_signal(int number)
{
    produce(own_source + PRODUCERS, ++nested_serial);
}

static void *run_producer(void *source)
{
    own_source = (uintptr_t)source;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    for (uint64_t serial = 1; serial <= 30000; serial++) {
        produce(own_source, serial);
        if (serial % 512 == 0)
            sched_yield();
    }
    running--;
    return NULL;
}

START_TEST(many_producers_and_nested_signals_tear_nothing_and_count_every_loss)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    pthread_t threads[PRODUCERS];
    running = PRODUCERS;
    for (uintptr_t i = 0; i < PRODUCERS; i++)
        pthread_create(&threads[i], NULL, run_producer, (void *)i);
    /* A clock that races makes the consumer give up on producers that are merely descheduled. */
    for (int64_t round = 1; running; round++) {
        drain(round * NS_PER_S);
        pthread_kill(threads[round % PRODUCERS], SIGUSR1);
    }
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(threads[i], NULL);
    drain(1);

    ck_assert_uint_gt(received, 0);
    ck_assert_uint_eq(received, sent);
    ck_assert_uint_eq(reader.abandoned, given_up);
    ck_assert_uint_ge(sent + refused + given_up, PRODUCERS * 30000);
    ck_assert(!reader.corrupt);
}
END_TEST

START_TEST(a_full_ring_refuses_at_once_and_recovers)
{
    for (uint64_t serial = 1; serial <= CELLS; serial++)
        produce(0, serial);
    ck_assert_uint_gt(refused, 0);
    drain(1);
    ck_assert_uint_eq(received + refused, CELLS);
    produce(0, CELLS + 1);
    drain(1);
    ck_assert_uint_eq(last_serial[0], CELLS + 1);
}
END_TEST

START_TEST(a_producer_killed_in_mid_write_does_not_stall_the_consumer)
{
    pid_t child = fork();
    if (child == 0) {
        memset(ring_reserve(&ring, 200).bytes, 0xff, 100);
        kill(getpid(), SIGKILL);
    }
    waitpid(child, NULL, 0);
    produce(0, 1);
    ck_assert_uint_eq(drain(1), 0);
    ck_assert_uint_gt(drain(NS_PER_S), 0);
    ck_assert_uint_eq(reader.abandoned, 1);
    for (uint64_t serial = 2; serial <= 10 * CELLS; serial++) {
        produce(0, serial);
        drain(NS_PER_S);
    }
    ck_assert_uint_eq(received, 10 * CELLS);
    ck_assert_uint_eq(reader.abandoned, 1);
}
END_TEST

START_TEST(a_producer_that_wakes_laps_later_overwrites_nothing)
{
    enum { SIZE = 1000 };
    produce(0, 1);
    struct reservation slow = ring_reserve(&ring, SIZE);
    drain(1);
    drain(NS_PER_S);
    for (uint64_t serial = 2; serial <= 4 * CELLS; serial++) {
        produce(0, serial);
        memset(slow.bytes, 0xff, SIZE);
        drain(NS_PER_S);
    }
    ck_assert(!ring_commit(slow));
    ck_assert_uint_eq(received, 4 * CELLS);
}
END_TEST

static void count_bytes(void *total, const void *bytes, size_t size)
{
    ck_assert((const char *)bytes + size <= ring.cells + CELLS * RING_CELL_BYTES);
    *(size_t *)total += size;
}

START_TEST(garbage_keeps_both_sides_in_bounds)
{
    uint64_t seed = _i, *words = (uint64_t *)ring.control;
    for (size_t i = 0; i < ring_bytes(CELLS) / 8; i++)
        words[i] = next_random(&seed) >> (_i % 8 * 8);
    size_t total = 0;
    for (int round = 0; round < 50; round++) {
        struct reservation reservation = ring_reserve(&ring, 100);
        if (reservation.bytes)
            count_bytes(&total, reservation.bytes, 100);
        ck_assert_uint_le(ring_drain(&reader, 1, true, count_bytes, &total), 2 * CELLS);
    }
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, many_producers_and_nested_signals_tear_nothing_and_count_every_loss);
    tcase_add_test(tests, a_full_ring_refuses_at_once_and_recovers);
    tcase_add_test(tests, a_producer_killed_in_mid_write_does_not_stall_the_consumer);
    tcase_add_test(tests, a_producer_that_wakes_laps_later_overwrites_nothing);
    tcase_add_loop_test(tests, garbage_keeps_both_sides_in_bounds, 0, 16);
}
