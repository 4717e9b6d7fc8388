#include "slowdown.h"

#include "util/clock.h"
#include "wire/slowdown.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_VALID_NS NS_PER_S

/* A process with less than either may have met no tick by chance, or does not matter. */
#define LEAST_UNREACHED_NS (30 * NS_PER_MS)
#define LEAST_UNREACHED_SHARE 0.04

static struct slowdown_page *create_page(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    /* Written in full, since a host would die of SIGBUS if the disk had no room for its count. */
    static const struct slowdown_page empty;
    void *page = write(fd, &empty, sizeof empty) == sizeof empty
                     ? mmap(NULL, sizeof empty, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}

struct slowdown_page *slowdown_begin(const char *folder, double factor, struct error *error)
{
    char *relative = concat(folder, "/slowdown", NULL);
    unlink(relative); /* a process that outlived the last run may still have it mapped */
    struct slowdown_page *page = create_page(relative);
    char *path = page ? lrealpath(relative) : NULL;
    if (!page)
        fail(error, "cannot write %s: %m", relative);
    free(relative);
    if (!page)
        return NULL;
    setenv(SLOWDOWN_VARIABLE, path, 1);
    free(path);

    page->percent = lround(100 * factor);
    slowdown_renew(page);
    return page;
}

void slowdown_renew(struct slowdown_page *page)
{
    page->valid_until_ns = clock_ns(CLOCK_MONOTONIC) + PAGE_VALID_NS;
}

static bool is_unsampled(const struct profile *profile, const struct sample *sample)
{
    const char *name = profile_string(profile, profile_leaf(profile, sample->stack)->name);
    return strcmp(name, MARKER_UNSAMPLED) == 0;
}

static double capped_value(const struct sample *sample, double most_weight)
{
    return fmin(sample->value, most_weight * MAX(sample->count, 1));
}

/* The weight to which the heaviest samples must be cut, for all to have this much time together. */
static double weight_for_total(const struct profile *profile, double wanted_ns)
{
    double low = 0, high = wanted_ns;
    while (high - low > 1) {
        double middle = (low + high) / 2, sum = 0;
        samples_each (sample, first_metric(profile))
            sum += is_unsampled(profile, sample) ? 0 : capped_value(sample, middle);
        *(sum < wanted_ns ? &low : &high) = middle;
    }
    return high;
}

/* Hosts leave that time out of their samples, so the profile has it as unsampled. A process that is
 * too short for exact accounts has its few samples stretched over some of it. Only those may pay,
 * or every function of a longer process would seem to have got less done. */
static void remove_spun_time(struct profile *profile, double spun_ns)
{
    struct metric *metric = first_metric(profile);
    double unsampled_ns = 0;
    samples_each (sample, metric)
        unsampled_ns += is_unsampled(profile, sample) ? sample->value : 0;
    double unsampled_part = fmax(1 - spun_ns / fmax(unsampled_ns, 1), 0);
    double own_ns = fmax((double)metric_total(metric) - spun_ns, 0);
    double most_weight = spun_ns > unsampled_ns ? weight_for_total(profile, own_ns) : INFINITY;
    for (uint32_t i = 0; i < metric->samples.count; i++) {
        struct sample *sample = table_at(&metric->samples, i);
        sample->value = llround(is_unsampled(profile, sample) ? sample->value * unsampled_part
                                                              : capped_value(sample, most_weight));
    }
}

static bool has_missed_a_process(const struct profile *profile, double spun_ns)
{
    struct process_time {
        uint64_t pid;
        double ns;
        bool has_ticked;
    };
    struct table processes = TABLE_MAP(struct process_time, ns);
    samples_each (sample, first_metric(profile)) {
        struct process_time key = {profile_origin(profile, sample->origin)->pid, 0, false};
        struct process_time *process = table_at(&processes, table_intern(&processes, &key));
        process->ns += sample->value;
        process->has_ticked |= !is_unsampled(profile, sample);
    }
    double own_ns = (double)metric_total(first_metric(profile)) - spun_ns;
    bool has_missed = false;
    for (uint32_t id = 0; id < processes.count; id++) {
        const struct process_time *process = table_at(&processes, id);
        has_missed |= !process->has_ticked &&
                      process->ns > fmax(LEAST_UNREACHED_NS, LEAST_UNREACHED_SHARE * own_ns);
    }
    table_clear(&processes);
    return has_missed;
}

struct slowdown_outcome slowdown_end(struct slowdown_page *page, struct profile *profile)
{
    unsetenv(SLOWDOWN_VARIABLE);
    page->valid_until_ns = 0;
    struct slowdown_outcome outcome = {.factor = 1, .has_traced = page->has_traced};
    if (profile) {
        double with_spin_ns = metric_total(first_metric(profile));
        outcome.has_missed = has_missed_a_process(profile, page->spun_ns);
        remove_spun_time(profile, page->spun_ns);
        outcome.factor = fmax(with_spin_ns / fmax(metric_total(first_metric(profile)), 1), 1);
    }
    munmap(page, sizeof *page);
    return outcome;
}
