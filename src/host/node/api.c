#include "host/node/api.h"

#include "common/macros.h"
#include "host/process/symbols.h"

#define COLLECTION_CALLBACK "CallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_"
#define NEW_HANDLE "_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateE"

struct v8_api v8_api;

bool v8_api_find(const void *inside_v8)
{
    static const struct {
        void *function;
        const char *name;
    } wanted[] = {
        {&v8_api.current_isolate, "_ZN2v87Isolate13TryGetCurrentEv"},
        {&v8_api.request_interrupt, "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"},
        {&v8_api.call_before_collection, "_ZN2v87Isolate21AddGCPrologue" COLLECTION_CALLBACK},
        {&v8_api.call_after_collection, "_ZN2v87Isolate21AddGCEpilogue" COLLECTION_CALLBACK},
        {&v8_api.heap_profiler, "_ZN2v87Isolate15GetHeapProfilerEv"},
        {&v8_api.start_sampling,
         "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE"},
        {&v8_api.stop_sampling, "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv"},
        {&v8_api.make_weak, "_ZN2v812api_internal8MakeWeakEPmPvPFvRKNS_16WeakCallbackInfoIvEEENS_"
                            "16WeakCallbackTypeE"},
        {&v8_api.dispose_handle, "_ZN2v812api_internal13DisposeGlobalEPm"},
        {&v8_api.current_context, "_ZN2v87Isolate17GetCurrentContextEv"},
        {&v8_api.environment_of, "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE"},
        {&v8_api.loop_of, "_ZN4node19GetCurrentEventLoopEPN2v87IsolateE"},
        {&v8_api.at_exit, "_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_"},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!(*(void **)wanted[i].function = symbol_find_beside(inside_v8, wanted[i].name)))
            return false;
    v8_api.new_handle_from_slot = symbol_find_beside(inside_v8, NEW_HANDLE "Pm");
    v8_api.new_handle = symbol_find_beside(inside_v8, NEW_HANDLE "m");
    return v8_api.new_handle_from_slot || v8_api.new_handle;
}
