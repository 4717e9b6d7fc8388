#include "aggregate/memory/survival.h"

#include "util/table.h"

/* Some deaths are allowed, since a line that fills an array also makes its outgrown copies. */
enum { SITE_DEPTH = 8, LEAST_SURVIVORS = 4, SURVIVORS_PER_DEATH = 4 };

struct fates {
    uint32_t site;
    double survivors, deaths; /* each collection weighs twice as much as the one before */
    uint64_t collection;      /* the latest of those */
};

uint32_t survival_site(const struct profile *profile, stack_id stack)
{
    uint32_t lines[SITE_DEPTH][2] = {0};
    for (int i = 0; stack && i < SITE_DEPTH; i++, stack = profile_stack(profile, stack)->caller) {
        const struct frame *frame = profile_frame(profile, profile_stack(profile, stack)->frame);
        lines[i][0] = frame->function;
        lines[i][1] = frame->line;
    }
    return (uint32_t)hash_bytes(lines, sizeof lines);
}

void survival_add_fate(struct survival *survival, uint32_t site, bool has_survived)
{
    struct fates none = {.site = site};
    survival->sites = survival->sites ?: id_table_new(free);
    void **entry = htab_find_slot(survival->sites, &none, INSERT);
    struct fates *fates = *entry = *entry ?: xmemdup(&none, sizeof none, sizeof none);
    if (fates->collection != survival->collections)
        *fates =
            (struct fates){site, fates->survivors / 2, fates->deaths / 2, survival->collections};
    fates->survivors += has_survived;
    fates->deaths += !has_survived;
}

bool survival_is_expected(const struct survival *survival, uint32_t site)
{
    const struct fates *fates = survival->sites ? htab_find(survival->sites, &site) : NULL;
    return fates && fates->survivors >= LEAST_SURVIVORS + SURVIVORS_PER_DEATH * fates->deaths;
}

void survival_forget_sites(struct survival *survival)
{
    if (survival->sites)
        htab_delete(survival->sites);
    survival->sites = NULL;
}
