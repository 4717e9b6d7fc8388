#include "host/jvm/objects.h"

#include "host/hooks/heap.h"
#include "host/jvm/humongous.h"
#include "host/jvm/signal/spelling.h"
#include "host/jvm/survivors.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <string.h>

static const uint64_t capabilities[2] = {UINT64_C(1) << JVMTI_CAN_SAMPLE_OBJECTS};

static jni_interface tool; /* the JVMTI environment */
static _Atomic bool is_awaited;
static jni_object (*find_loaded_class)(jni_interface env, jni_object class_loader, jni_object name);

static int set_event(enum jvmti_event event, bool is_on)
{
    return ((int (*)(jni_interface, int, int, jni_object, ...))(*tool)[JVMTI_SET_EVENT_MODE])(
        tool, is_on, event, NULL);
}

static uint32_t name_type(const char *signature)
{
    struct spelling room;
    struct text name = spell_type(&room, (struct text){signature, strlen(signature)}),
                none = {"", 0};
    uint64_t hash = function_name_hash(none, name);
    return function_name_find(hash) ?: function_name_send(hash, FUNCTION_JAVA, 0, name, none);
}

static void on_object(jni_interface self, jni_interface env, jni_object thread, jni_object object,
                      jni_object type, int64_t size)
{
    char *signature = NULL;
    if (channel.paused)
        return;
    /* These may wait for the VM, so they come before the channel is entered. */
    JNI_CALL(tool, JVMTI_GET_CLASS_SIGNATURE, int, jni_object, char **, char **)
    (tool, type, &signature, NULL);
    const void *block = channel.open ? survivors_follow(env, object, size) : NULL;
    if (channel.samples_heap && channel_enter()) {
        uint64_t weight = poisson_weight(size, channel.period_bytes);
        heap_send((struct allocation){.block = block,
                                      .size = size,
                                      .weight = weight,
                                      .subject = signature ? name_type(signature) : 0,
                                      .is_collectable = true});
        channel_leave();
    } else { /* only one agent at a time can have this capability */
        set_event(JVMTI_SAMPLED_OBJECT_ALLOC, false);
        JNI_CALL(tool, JVMTI_RELINQUISH_CAPABILITIES, int, const void *)(tool, capabilities);
    }
    JNI_CALL(tool, JVMTI_DEALLOCATE, int, void *)(tool, signature);
}

static void on_vm_death(jni_interface self, jni_interface env)
{
    survivors_sweep(env);
}

static void watch_pauses(void)
{
    static const uint64_t wanted[2] = {UINT64_C(1) << JVMTI_CAN_SEE_PAUSES};
    if (channel.tracks_frees &&
        JNI_CALL(tool, JVMTI_ADD_CAPABILITIES, int, const void *)(tool, wanted) == 0 &&
        humongous_open((*tool)[JVMTI_ADD_CAPABILITIES])) {
        set_event(JVMTI_PAUSE_FINISH, true); /* first, so that no pause is left open */
        set_event(JVMTI_PAUSE_START, true);
    }
}

/* Fails until the VM runs Java. The calling thread must be one of its own. */
static bool start(jni_interface java_vm)
{
    static void *const callbacks[] = {
        [JVMTI_VM_DEATH - JVMTI_FIRST_EVENT] = (void *)on_vm_death,
        [JVMTI_PAUSE_START - JVMTI_FIRST_EVENT] = (void *)humongous_begin_pause,
        [JVMTI_PAUSE_FINISH - JVMTI_FIRST_EVENT] = (void *)humongous_end_pause,
        [JVMTI_SAMPLED_OBJECT_ALLOC - JVMTI_FIRST_EVENT] = (void *)on_object};
    if (!tool && JNI_CALL(java_vm, JNI_GET_ENV, int, jni_interface *, int)(java_vm, &tool,
                                                                           JVMTI_VERSION) != 0)
        return false;
    bool has_function =
        JNI_CALL(tool, JVMTI_ADD_CAPABILITIES, int, const void *)(tool, capabilities) == 0 &&
        (*tool)[JVMTI_SET_HEAP_SAMPLING_INTERVAL];
    if (!has_function) {
        channel_note(
            "This JVM's objects are missing: they need JDK 11 or later, and no other agent "
            "that samples them.");
        return true;
    }
    JNI_CALL(tool, JVMTI_SET_HEAP_SAMPLING_INTERVAL, int, int)(tool, (int)channel.period_bytes);
    JNI_CALL(tool, JVMTI_SET_EVENT_CALLBACKS, int, const void *, int)
    (tool, callbacks, sizeof callbacks);
    set_event(JVMTI_VM_DEATH, true);
    watch_pauses();
    survivors_learn_collector((*tool)[JVMTI_ADD_CAPABILITIES]);
    set_event(JVMTI_SAMPLED_OBJECT_ALLOC, true);
    survivors_watch(java_vm);
    return true;
}

/* Every class loader but the VM's own asks this before it loads a class. */
static jni_object start_and_find_class(jni_interface env, jni_object class_loader, jni_object name)
{
    jni_interface java_vm;
    if (is_awaited && atomic_exchange(&is_awaited, false))
        is_awaited = JNI_CALL(env, JNI_GET_JAVA_VM, int, jni_interface *)(env, &java_vm) != 0 ||
                     !start(java_vm);
    return find_loaded_class(env, class_loader, name);
}

void objects_hook(const void *inside_vm)
{
    int (*list_vms)(jni_interface *, int, int *) =
        symbol_find_beside(inside_vm, "JNI_GetCreatedJavaVMs");
    jni_interface java_vm, env;
    int count = 0;
    heap_leave_to_runtime();
    if (list_vms && list_vms(&java_vm, 1, &count) == 0 && count &&
        JNI_CALL(java_vm, JNI_GET_ENV, int, jni_interface *, int)(java_vm, &env, JNI_VERSION) ==
            0 &&
        start(java_vm))
        return;
    is_awaited = true;
    find_loaded_class = symbol_find_beside(inside_vm, "JVM_FindLoadedClass");
    imports_redirect("/libjava.so",
                     &(struct redirect){"JVM_FindLoadedClass", (void *)start_and_find_class}, 1);
}
