#include "aggregate/memory/levels.h"

#include "common/macros.h"

static int64_t step_ns(const struct levels *levels)
{
    return 250 * NS_PER_US << levels->doublings;
}

static struct level higher(struct level a, struct level b)
{
    return (struct level){MAX(a.tracked, b.tracked), MAX(a.resident, b.resident)};
}

static void double_step(struct levels *levels)
{
    for (size_t i = 0; i < levels->count; i += 2)
        levels->highest[i / 2] =
            higher(levels->highest[i], levels->highest[MIN(i + 1, levels->count - 1)]);
    levels->count = (levels->count + 1) / 2;
    levels->doublings++;
}

void levels_set(struct levels *levels, int64_t time_ns, struct level level)
{
    while (time_ns / step_ns(levels) >= LEVEL_STEPS)
        double_step(levels);
    while ((int64_t)levels->count <= time_ns / step_ns(levels))
        levels->highest[levels->count++] = levels->now;
    levels->highest[levels->count - 1] = higher(levels->highest[levels->count - 1], level);
    levels->now = level;
}

static void add_figure(struct profile *profile, enum figure_kind kind, int64_t value)
{
    vector_push(&profile->figures, (struct figure){kind, 0, (double)MAX(value, 1)});
}

void levels_add_to_profile(const struct levels *levels, struct profile *profile)
{
    for (size_t i = 0; i < levels->count; i++) {
        struct level level = levels->highest[i];
        if (i && memcmp(&level, &levels->highest[i - 1], sizeof level) == 0)
            continue;
        add_figure(profile, FIGURE_LEVEL_TIME, (int64_t)i * step_ns(levels));
        add_figure(profile, FIGURE_LEVEL_TRACKED, level.tracked);
        add_figure(profile, FIGURE_LEVEL_RESIDENT, level.resident);
    }
}
