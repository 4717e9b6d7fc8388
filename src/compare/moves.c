/* Time moves where calls change. A site is a function that both sides have, and that makes some
 * call on one side only. What is gained and lost below such calls, and by the site itself, may be
 * the same work. Changes with no such cause stay apart, however well they would cancel. */
#include "compare/moves.h"

#include "common/macros.h"
#include "profile/stack_sums.h"

#include <math.h>

#define ONE_SIDED_RATIO 0.1   /* a few samples on the other side make no difference */
#define MATERIAL_SHARE 0.0005 /* of the total */
#define EXPLAINED_SHARE 0.25  /* of time that moved, how much must show at its other end */
enum { MAX_SITES_ABOVE = 4 };
enum { FEWEST_SAMPLES = 12 }; /* in all runs; fewer can fall on one side by chance */

/* Time below a site: the total of one call, or one function's own time below one-sided calls. */
struct flow {
    function_id site, function;
    uint32_t inlined;
    float value[SIDES];
};

struct site {
    double gained, lost; /* below it */
    function_id member;  /* any one that did so */
};

struct step {
    stack_id site;    /* that of the nearest caller that both sides have, or 0 */
    stack_id changed; /* the nearest stack, this one too, that ends in a one-sided call */
};

struct search {
    const struct profile *profile;
    struct stack_sum *sums[SIDES];
    struct tally *functions[SIDES];
    struct step *steps; /* by stack */
    double material;
    function_id *leaders;
};

static bool is_one_sided(double base, double head)
{
    return MIN(base, head) < ONE_SIDED_RATIO * MAX(base, head);
}

static bool function_is_one_sided(const struct search *search, function_id id)
{
    return is_one_sided(search->functions[BASE][id].total, search->functions[HEAD][id].total);
}

static double own_change(const struct search *search, function_id id)
{
    return (double)search->functions[HEAD][id].self - search->functions[BASE][id].self;
}

static struct flow *flow_at(const struct search *search, struct table *flows, stack_id site,
                            stack_id stack)
{
    const struct frame *frame = profile_leaf_frame(search->profile, stack);
    struct flow key = {profile_leaf_frame(search->profile, site)->function,
                       frame->function,
                       frame->flags & FRAME_INLINED,
                       {0}};
    return table_at(flows, table_intern(flows, &key));
}

static void sum_sides(struct search *search, const struct matched *matched)
{
    const struct profile *profile = search->profile;
    uint32_t *keys = XNEWVEC(uint32_t, profile->stacks.count);
    for (stack_id id = 0; id < profile->stacks.count; id++)
        keys[id] = profile_leaf_frame(profile, id)->function;
    for (enum side side = BASE; side < SIDES; side++) {
        struct profile view = matched_side(matched, side);
        search->sums[side] = stack_sums_new(&view, first_metric(&view));
        search->functions[side] =
            stack_sums_by_key(&view, search->sums[side], keys, profile->functions.count);
    }
    free(keys);
}

static void find_changed_calls(struct search *search)
{
    const struct profile *profile = search->profile;
    struct step *steps = search->steps;
    struct table calls = TABLE_MAP(struct flow, value);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        stack_id above = profile_stack(profile, id)->caller;
        function_id caller = profile_leaf_frame(profile, above)->function;
        steps[id].site = function_is_one_sided(search, caller) ? steps[above].site : above;
        struct flow *call = flow_at(search, &calls, steps[id].site, id);
        for (enum side side = BASE; side < SIDES; side++)
            call->value[side] += search->sums[side][id].total;
    }
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct flow *call = flow_at(search, &calls, steps[id].site, id);
        steps[id].changed =
            is_one_sided(call->value[BASE], call->value[HEAD]) ? id : steps[steps[id].site].changed;
    }
    table_clear(&calls);
}

static struct table sum_below_changed_calls(const struct search *search)
{
    struct table flows = TABLE_MAP(struct flow, value);
    for (stack_id id = 1; id < search->profile->stacks.count; id++) {
        if (!search->sums[BASE][id].self && !search->sums[HEAD][id].self)
            continue;
        stack_id changed = search->steps[id].changed;
        for (int i = 0; changed && i < MAX_SITES_ABOVE; i++) {
            stack_id site = search->steps[changed].site;
            struct flow *flow = flow_at(search, &flows, site, id);
            for (enum side side = BASE; side < SIDES; side++)
                flow->value[side] += search->sums[side][id].self;
            changed = search->steps[site].changed;
        }
    }
    return flows;
}

/* How much of the function's change in own time this flow accounts for, or 0. */
static double moved_by(const struct search *search, const struct flow *flow)
{
    double amount = flow->value[HEAD] - flow->value[BASE];
    double change = own_change(search, flow->function);
    bool is_material =
        fabs(function_is_one_sided(search, flow->function) ? change : amount) >= search->material;
    if (!is_material || !is_one_sided(flow->value[BASE], flow->value[HEAD]) ||
        change / amount < EXPLAINED_SHARE)
        return 0;
    /* A sliver of a large function's change must not tie all of it to this site. */
    if (!function_is_one_sided(search, flow->function) && amount / change < ONE_SIDED_RATIO)
        return 0;
    return fabs(amount) < fabs(change) ? amount : change;
}

static function_id leader_of(function_id *leaders, function_id id)
{
    while (leaders[id] != id)
        id = leaders[id] = leaders[leaders[id]];
    return id;
}

static void join(struct search *search, function_id a, function_id b)
{
    a = leader_of(search->leaders, a);
    b = leader_of(search->leaders, b);
    if (own_change(search, a) > own_change(search, b))
        search->leaders[b] = a;
    else
        search->leaders[a] = b;
}

static bool site_makes_up_the_rest(const struct search *search, function_id id,
                                   const struct site *site)
{
    double rest = site->lost - site->gained;
    double ratio = rest ? own_change(search, id) / rest : 0;
    return ratio >= EXPLAINED_SHARE && ratio <= 1 / ONE_SIDED_RATIO;
}

static void join_at_sites(struct search *search, const struct table *flows)
{
    struct site *sites = XCNEWVEC(struct site, search->profile->functions.count);
    for (uint32_t i = 0; i < flows->count; i++) {
        const struct flow *flow = table_at(flows, i);
        struct site *site = &sites[flow->site];
        double moved = moved_by(search, flow);
        *(moved > 0 ? &site->gained : &site->lost) += fabs(moved);
        site->member = moved ? flow->function : site->member;
    }
    for (uint32_t i = 0; i < flows->count; i++) {
        const struct flow *flow = table_at(flows, i);
        const struct site *site = &sites[flow->site];
        if (!moved_by(search, flow))
            continue;
        if (site_makes_up_the_rest(search, flow->site, site))
            join(search, flow->function, flow->site);
        else if (site->gained && site->lost)
            join(search, flow->function, site->member);
    }
    free(sites);
}

function_id *moves_group_functions(const struct matched *matched)
{
    const struct profile *profile = matched->profile;
    struct search search = {
        .profile = profile,
        .steps = XCNEWVEC(struct step, profile->stacks.count),
        .leaders = XNEWVEC(function_id, profile->functions.count),
    };
    for (function_id id = 0; id < profile->functions.count; id++)
        search.leaders[id] = id;
    sum_sides(&search, matched);
    size_t runs = MIN(matched->run_count[BASE], matched->run_count[HEAD]);
    search.material = fmax(MATERIAL_SHARE * search.sums[BASE][0].total,
                           FEWEST_SAMPLES * matched->sample_weight / runs);
    find_changed_calls(&search);
    struct table flows = sum_below_changed_calls(&search);
    join_at_sites(&search, &flows);
    for (function_id id = 0; id < profile->functions.count; id++)
        search.leaders[id] = leader_of(search.leaders, id);

    table_clear(&flows);
    for (enum side side = BASE; side < SIDES; side++) {
        free(search.sums[side]);
        free(search.functions[side]);
    }
    free(search.steps);
    return search.leaders;
}
