#include "aggregate/image/collector_frames.h"

#include "common/macros.h"

#define V8 "v8::internal::"
#define GC_ANY "(garbage collection)"

static const struct {
    const char *part, *phase;
} entries[] = {
    {"Heap::CollectGarbage", GC_ANY},
    {"Heap::PerformGarbageCollection", GC_ANY},
    {"Scavenger", "(scavenging)"},
    {"MinorMarkSweepCollector::", "(scavenging)"},
    {"ConcurrentMarking::JobTask", "(marking)"},
    {"ConcurrentMarking::Run", "(marking)"},
    {"IncrementalMarking::Advance", "(marking)"},
    {"IncrementalMarking::St", "(marking)"},
    {"MarkCompactCollector::MarkLiveObjects", "(marking)"},
    {"Sweeper::", "(sweeping)"},
    {"MarkCompactCollector::Evacuate", "(compacting)"},
    {"PageEvacuationJob::", "(compacting)"},
    {"PointersUpdatingJob::", "(compacting)"},
};

static const char *phase_of(const char *name)
{
    if (strncmp(name, V8, strlen(V8)) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strstr(name, entries[i].part))
            return entries[i].phase;
    return NULL;
}

/* Starts of the names at which HotSpot's threads begin that work. */
static enum function_kind kind_of_hotspot_entry(const char *name)
{
    static const char *const collectors[] = {"ConcurrentGCThread::run",
                                             "GangWorker::",
                                             "WorkerThread::run",
                                             "GCTaskThread::run",
                                             "ConcurrentMarkThread::run",
                                             "ConcurrentG1RefineThread::run",
                                             "VM_G1",
                                             "VM_Parallel",
                                             "VM_GenCollect",
                                             "VM_Serial",
                                             "VM_CollectForMetadata",
                                             "VM_Shenandoah",
                                             "VM_Z"};
    for (size_t i = 0; i < COUNT_OF(collectors); i++)
        if (*name == *collectors[i] && strncmp(name, collectors[i], strlen(collectors[i])) == 0)
            return FUNCTION_GC;
    return strcmp(name, "CompileBroker::compiler_thread_loop") == 0 ? FUNCTION_COMPILER
                                                                    : FUNCTION_NATIVE;
}

stack_id push_hotspot_frame(struct profile *profile, stack_id caller, frame_id id)
{
    struct frame frame = *profile_frame(profile, id);
    struct function function = *profile_function(profile, frame.function);
    function.kind = profile_leaf(profile, caller)->kind;
    if (function.kind != FUNCTION_GC && function.kind != FUNCTION_COMPILER) {
        function.kind = kind_of_hotspot_entry(profile_string(profile, function.name));
        if (function.kind == FUNCTION_NATIVE)
            return profile_add_stack(profile, caller, id);
        const char *title = function.kind == FUNCTION_GC ? GC_ANY : "(compilation)";
        caller = profile_add_stack(profile, caller,
                                   profile_add_named_frame(profile, title, function.kind));
    }
    frame.function = profile_add_function(profile, function);
    return profile_add_stack(profile, caller, profile_add_frame(profile, frame));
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
        return profile_add_stack(profile, caller, frame);
    if (!is_inside)
        caller = push_phase(profile, caller, GC_ANY);
    bool has_phase =
        strcmp(profile_string(profile, profile_leaf(profile, caller)->name), GC_ANY) != 0;
    return phase && !has_phase && strcmp(phase, GC_ANY) != 0 ? push_phase(profile, caller, phase)
                                                             : caller;
}
