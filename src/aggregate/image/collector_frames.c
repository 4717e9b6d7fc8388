#include "aggregate/image/collector_frames.h"

#include "util/text.h"

#define GC_ANY "(garbage collection)"

static const char *phase_of(const char *name)
{
    static const char *const titles[GC_PHASE_COUNT] = {
        [GC_WHOLE] = GC_ANY,          [GC_SCAVENGING] = "(scavenging)", [GC_MARKING] = "(marking)",
        [GC_SWEEPING] = "(sweeping)", [GC_COMPACTING] = "(compacting)",
    };
    /* Only a language with an agent has phases, and those rows come first. */
    for (const struct language *row = languages; row < languages + FUNCTION_KIND_COUNT; row++) {
        if (!row->collector_namespace || !starts_with(name, row->collector_namespace))
            continue;
        for (enum gc_phase phase = 0; phase < GC_PHASE_COUNT; phase++)
            if (patterns_match(row->collector_phases[phase], name))
                return titles[phase];
    }
    return NULL;
}

static enum function_kind kind_of_entry(const struct language *runtime, const char *name)
{
    return patterns_match(runtime->collector_entries, name)  ? FUNCTION_GC
           : patterns_match(runtime->compiler_entries, name) ? FUNCTION_COMPILER
                                                             : FUNCTION_NATIVE;
}

static bool is_runtimes_work(enum function_kind kind)
{
    return kind == FUNCTION_GC || kind == FUNCTION_COMPILER;
}

/* What a collector or a compiler calls is its work too, even the C library's memcpy. */
static stack_id push_callee(struct profile *profile, stack_id caller, frame_id id)
{
    enum function_kind kind = profile_leaf(profile, caller)->kind;
    if (!is_runtimes_work(kind))
        return profile_add_stack(profile, caller, id);
    struct frame frame = *profile_frame(profile, id);
    struct function function = *profile_function(profile, frame.function);
    function.kind = kind;
    frame.function = profile_add_function(profile, function);
    return profile_add_stack(profile, caller, profile_add_frame(profile, frame));
}

stack_id push_runtime_frame(struct profile *profile, const struct language *runtime,
                            stack_id caller, frame_id id)
{
    if (!is_runtimes_work(profile_leaf(profile, caller)->kind)) {
        string_id name = profile_function(profile, profile_frame(profile, id)->function)->name;
        enum function_kind kind = kind_of_entry(runtime, profile_string(profile, name));
        const char *title = kind == FUNCTION_GC ? GC_ANY : "(compilation)";
        if (kind != FUNCTION_NATIVE)
            caller =
                profile_add_stack(profile, caller, profile_add_named_frame(profile, title, kind));
    }
    return push_callee(profile, caller, id);
}

static stack_id push_phase(struct profile *profile, stack_id caller, const char *phase)
{
    return profile_add_stack(profile, caller, profile_add_named_frame(profile, phase, FUNCTION_GC));
}

stack_id push_native_frame(struct profile *profile, stack_id caller, frame_id frame,
                           bool *has_collector)
{
    function_id function = profile_frame(profile, frame)->function;
    const char *phase =
        phase_of(profile_string(profile, profile_function(profile, function)->name));
    *has_collector |= phase != NULL;
    bool is_inside = *has_collector && profile_leaf(profile, caller)->kind == FUNCTION_GC;
    if (!is_inside && !phase)
        return push_callee(profile, caller, frame);
    if (!is_inside)
        caller = push_phase(profile, caller, GC_ANY);
    bool has_phase =
        strcmp(profile_string(profile, profile_leaf(profile, caller)->name), GC_ANY) != 0;
    return phase && !has_phase && strcmp(phase, GC_ANY) != 0 ? push_phase(profile, caller, phase)
                                                             : caller;
}
