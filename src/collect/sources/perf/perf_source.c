#include "collect/sources/perf/perf_source.h"

#include "collect/sources/perf/perf_ticks.h"

#include <stdio.h>

static int read_kernel_symbols(struct kernel_symbols *symbols, struct error *error)
{
    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    if (!kallsyms)
        return fail(error, "kernel frames need /proc/kallsyms: %m");
    kernel_symbols_read(symbols, kallsyms);
    fclose(kallsyms);
    return symbols->list.count
               ? 0
               : fail(error, "/proc/kallsyms hides the kernel's addresses: run "
                             "wick as root, with kernel.kptr_restrict at 1 or less");
}

struct perf_source *perf_source_open(const struct sampling_options *sampling, struct error *error)
{
    struct perf_source *perf = xcalloc(1, sizeof *perf);
    if (perf_plan_init(&perf->plan, sampling, error) < 0 ||
        (sampling->kernel && read_kernel_symbols(&perf->kernel, error) < 0) ||
        perf_rings_open(&perf->rings, &perf->plan, error) < 0) {
        perf_source_close(perf);
        return NULL;
    }
    perf_plan_fit(&perf->plan, perf->rings.bytes);
    perf->period = (int64_t)perf->plan.sampler.sample_period;
    perf->rate = rate_new(sampling);
    perf->level = perf->rate.level;
    perf->keeps_period = perf->plan.counts_events || !perf->rate.falls;
    return perf;
}

int perf_source_await_exec(struct perf_source *perf, pid_t pid, struct error *error)
{
    struct perf_event_attr watcher = perf->plan.watcher, sampler = perf->plan.sampler;
    watcher.disabled = watcher.enable_on_exec = sampler.disabled = sampler.enable_on_exec = 1;
    int result = perf_events_add(&perf->events, &perf->rings, watcher, pid, pid)
                     ?: perf_events_add(&perf->events, &perf->rings, sampler, pid, pid);
    return result ? perf_ticks_explain(result, error) : 0;
}

void perf_source_close(struct perf_source *perf)
{
    perf_events_close_all(&perf->events);
    perf_rings_close(&perf->rings);
    kernel_symbols_free(&perf->kernel);
    free(perf);
}
