#include "suite.h"

#include "collect/elf_headers.h"
#include "collect/file_pool.h"
#include "util/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

const char suite_name[] = "file_pool";

/* The pool needs nothing else of the aggregator. */
void aggregator_drop_file(struct aggregator *aggregator, struct module_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}

/* Offers a file that has no name, and is too large to be copied. Returns its fingerprint. */
static uint64_t offer_deleted_file(struct file_pool *pool)
{
    int fd = memfd_create("plugin", 0), model = open("/proc/self/exe", O_RDONLY);
    ck_assert_int_gt(sendfile(fd, model, NULL, 64 << 10), 0);
    ck_assert_int_eq(ftruncate(fd, 32 << 20), 0);
    close(model);
    uint64_t fingerprint = elf_file_fingerprint(fd);
    file_pool_offer(pool, fd);
    return fingerprint;
}

START_TEST(an_offered_file_that_is_deleted_lasts_until_its_record_can_have_been_read)
{
    struct file_pool *pool = file_pool_new(NULL);
    uint64_t fingerprint = offer_deleted_file(pool);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    ck_assert(!file_pool_prune(pool, now_ns) && file_pool_holds(pool, fingerprint));
    ck_assert(file_pool_prune(pool, now_ns) && !file_pool_holds(pool, fingerprint));
    file_pool_free(pool);
}
END_TEST

START_TEST(one_that_has_been_used_goes_at_once)
{
    struct file_pool *pool = file_pool_new(NULL);
    file_uses uses = {0};
    uint64_t fingerprint = offer_deleted_file(pool);
    ck_assert_int_ge(file_pool_use(pool, &uses, -1, fingerprint)->fd, 0);
    file_pool_release(pool, &uses);
    ck_assert(file_pool_prune(pool, clock_ns(CLOCK_MONOTONIC)));
    ck_assert(!file_pool_holds(pool, fingerprint));
    file_pool_free(pool);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests,
                   an_offered_file_that_is_deleted_lasts_until_its_record_can_have_been_read);
    tcase_add_test(tests, one_that_has_been_used_goes_at_once);
}
