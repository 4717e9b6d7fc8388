#include "profile/own_view.h"

#include "profile/copier.h"
#include "profile/coverage.h"
#include "profile/identity.h"
#include "profile/own_code.h"
#include "profile/pattern.h"

/* How a stack ends, seen from own code. */
struct ending {
    stack_id own; /* the part up to the last own function, or 0 */
    /* Of the frames after that part, the first of those that tell most: as a rule, the library
     * function that the program called. 0 if there are none. */
    function_id callee;
};

static struct ending *find_endings(const struct profile *profile, const uint8_t *owners)
{
    struct ending *endings = XCNEWVEC(struct ending, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        function_id leaf = profile_leaf_frame(profile, id)->function;
        struct ending *ending = &endings[id];
        *ending = endings[profile_stack(profile, id)->caller];
        /* A package's function is no better than the standard library's that called it. */
        enum owner owner =
            owners[leaf] == OWNER_LANGUAGE_LIBRARY ? OWNER_LANGUAGE_PLATFORM : owners[leaf];
        if (owner == OWNER_PROGRAM)
            *ending = (struct ending){id, 0};
        else if (owner > owners[ending->callee])
            ending->callee = leaf;
    }
    return endings;
}

/* "loads (json)", "index (users/views.py)", or for a function without a name, its library. */
static string_id add_callee_name(struct profile *to, const struct profile *from, function_id id,
                                 const struct identity *identity)
{
    if (!id)
        return profile_add_string(to, SPENT_IN_ITSELF);
    const struct function *function = profile_function(from, id);
    const char *name = profile_string(from, function->name);
    const char *library =
        lbasename(profile_string(from, profile_module(from, function->module)->path));
    if (*library && strstr(name, "+0x"))
        return profile_add_string(to, library);
    char *text = identity->path_end || !*library ? identity_name(identity, name)
                                                 : xasprintf("%s (%s)", name, library);
    string_id added = profile_add_string(to, text);
    free(text);
    return added;
}

struct viewer {
    struct copier copier;
    const struct ending *endings;
    const function_id *nearest;
    const uint8_t *gaps;
    string_id *callee_names; /* in the copy, by function; 0 until needed */
    struct identity *identities;
};

static origin_id with_callee(struct viewer *viewer, origin_id id, function_id callee)
{
    struct profile *to = viewer->copier.to;
    struct origin origin = *profile_origin(to, id);
    if (profile_label(to, origin.labels, SPENT_IN_LABEL)) /* a saved view has the better answer */
        return id;
    if (!viewer->callee_names[callee])
        viewer->callee_names[callee] =
            add_callee_name(to, viewer->copier.from, callee, &viewer->identities[callee]);
    origin.labels = profile_add_label(to, origin.labels, profile_add_string(to, SPENT_IN_LABEL),
                                      viewer->callee_names[callee]);
    return profile_add_origin(to, origin);
}

static void add_sample(struct viewer *viewer, struct metric *metric, struct sample sample)
{
    struct profile *to = viewer->copier.to;
    uint8_t gap = viewer->gaps[sample.stack];
    if (gap & (FRAME_UNSAMPLED | FRAME_LOST)) {
        copier_add_sample(&viewer->copier, metric, sample);
        return;
    }
    struct ending ending = viewer->endings[sample.stack];
    function_id callee = ending.own ? ending.callee : viewer->nearest[sample.stack];
    stack_id stack =
        ending.own ? copier_copy_stack(&viewer->copier, ending.own)
                   : profile_add_stack(
                         to, 0, profile_add_named_frame(to, MARKER_NO_OWN_CODE, FUNCTION_MARKER));
    sample.stack = stack_with_gap(to, stack, viewer->gaps[ending.own] ? 0 : gap);
    sample.origin = with_callee(viewer, copier_copy_origin(&viewer->copier, sample.origin), callee);
    profile_add_sample(to, metric, sample);
}

struct profile *own_view_of(const struct profile *profile)
{
    uint8_t *owners = owners_of_functions(profile), *gaps = stack_gaps(profile);
    struct ending *endings = find_endings(profile, owners);
    function_id *nearest = nearest_own_functions(profile, owners);
    bool *hidden = XCNEWVEC(bool, profile->functions.count);
    for (function_id id = 0; id < profile->functions.count; id++)
        hidden[id] =
            owners[id] != OWNER_PROGRAM && profile_function(profile, id)->kind != FUNCTION_MARKER;

    struct profile *view = profile_new();
    struct viewer viewer = {copier_new(view, profile),
                            endings,
                            nearest,
                            gaps,
                            XCNEWVEC(string_id, profile->functions.count),
                            identities_of(profile, BESIDE_LIBRARY, NULL)};
    viewer.copier.hidden = hidden;
    viewer.copier.gaps = gaps;
    copier_add_description(&viewer.copier);
    metrics_each (metric, profile) {
        struct metric *copy = copier_describe_metric(
            &viewer.copier,
            metric == first_metric(profile) ? first_metric(view) : profile_add_metric(view),
            metric);
        samples_each (sample, metric)
            add_sample(&viewer, copy, *sample);
    }
    /* The copy lacks the runtime's files, by which some guesses were made. */
    for (function_id id = 1; id < view->functions.count; id++)
        ((struct function *)table_at(&view->functions, id))->claim = CLAIMED_OWN;
    copier_free(&viewer.copier);
    free(viewer.callee_names);
    free(viewer.identities);
    free(hidden);
    free(nearest);
    free(endings);
    free(gaps);
    free(owners);
    return view;
}

bool own_view_tells_more(const struct profile *profile, const struct metric *metric)
{
    uint8_t *owners = owners_of_functions(profile);
    struct ending *endings = find_endings(profile, owners);
    int64_t in_own = 0, for_own = 0, elsewhere = 0;
    samples_each (sample, metric) {
        struct ending ending = endings[sample->stack];
        if (ending.callee)
            *(ending.own ? &for_own : &elsewhere) += sample->value;
        else if (ending.own)
            in_own += sample->value;
    }
    free(endings);
    free(owners);
    /* A test runner's own start can take many times as long as the tests. */
    return for_own + elsewhere > in_own && for_own + in_own > elsewhere / 100;
}

int own_code_correct(struct profile *profile, const char *pattern, enum ownership_claim claim,
                     struct error *error)
{
    bool *chosen = XCNEWVEC(bool, profile->functions.count);
    int count = pattern_choose_functions(profile, pattern, chosen, error);
    for (function_id id = 1; id < profile->functions.count; id++)
        if (chosen[id])
            ((struct function *)table_at(&profile->functions, id))->claim = claim;
    free(chosen);
    return count;
}
