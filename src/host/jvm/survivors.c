#include "host/jvm/survivors.h"

#include "common/macros.h"
#include "host/hooks/heap.h"
#include "host/jvm/humongous.h"
#include "host/jvm/vm_tables.h"
#include "host/signal/runtime.h"

#include <pthread.h>
#include <time.h>

enum { MAX_OBJECTS = 1 << 19, HEAP_PER_BUDGET = 32, PERIOD_PER_SMALL_OBJECT = 256 };
enum { ALLOCATED_PER_REFUND = 4096 };

#define SWEEP_EVERY_NS (100 * NS_PER_MS)

/* A concurrent collection spares all that is allocated while it runs. It has judged an object only
 * if it has cleared the witness, which is garbage that was made just after the object. */
struct followed {
    jni_object object, witness; /* weak references, as is the canary */
    uint64_t charge;            /* against the budget; refunded if it survives */
};

static struct {
    pthread_mutex_t lock;
    struct followed *objects; /* oldest first */
    size_t count;
    jni_object canary; /* garbage, so that the next collection clears it */
    jni_object oldest_witness;
    bool is_concurrent;
    /* The minor collections of ZGC take a weak reference for a strong one, so large objects that
     * may be garbage could fill the heap, and those that are garbage bring on major collections.
     * Their charge is refunded only slowly. With other collectors the budget is 0, for no limit. */
    uint64_t budget, charged;
    _Atomic bool is_watched, has_left_out;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A new canary may itself be sampled. */
static SIGNAL_SAFE_TLS bool is_sweeping;

static bool is_collected(jni_interface env, jni_object weak)
{
    return JNI_CALL(env, JNI_IS_SAME_OBJECT, uint8_t, jni_object, jni_object)(env, weak, NULL);
}

static jni_object weak_reference(jni_interface env, jni_object object)
{
    jni_object weak =
        object ? JNI_CALL(env, JNI_NEW_WEAK_GLOBAL_REF, jni_object, jni_object)(env, object) : NULL;
    if (!weak) /* for want of memory, which the program must not hear of from us */
        JNI_CALL(env, JNI_EXCEPTION_CLEAR, void)(env);
    return weak;
}

static void delete_reference(jni_interface env, jni_object weak)
{
    JNI_CALL(env, JNI_DELETE_WEAK_GLOBAL_REF, void, jni_object)(env, weak);
}

static jni_object make_garbage(jni_interface env)
{
    jni_object garbage = JNI_CALL(env, JNI_NEW_STRING_UTF, jni_object, const char *)(env, "wick");
    jni_object weak = weak_reference(env, garbage);
    JNI_CALL(env, JNI_DELETE_LOCAL_REF, void, jni_object)(env, garbage);
    return weak;
}

static void refund(uint64_t bytes)
{
    kept.charged -= MIN(kept.charged, bytes);
}

/* Returns how many of the objects that remain no collection has judged. */
static uint32_t drop_objects(jni_interface env, bool only_collected)
{
    size_t count = kept.count;
    uint32_t unjudged = 0;
    kept.count = 0;
    kept.oldest_witness = NULL;
    for (size_t i = 0; i < count; i++) {
        struct followed one = kept.objects[i];
        /* The witness is asked first, since a collection may end between the two questions. */
        bool is_judged = one.witness && is_collected(env, one.witness);
        bool is_gone = !only_collected || is_collected(env, one.object);
        if (one.witness && (is_judged || is_gone)) {
            delete_reference(env, one.witness);
            one.witness = NULL;
            refund(is_gone ? 0 : one.charge);
        }
        unjudged += one.witness != NULL;
        kept.oldest_witness = kept.oldest_witness ?: one.witness;
        if (is_gone) {
            live_blocks_forget(one.object);
            delete_reference(env, one.object);
        } else {
            kept.objects[kept.count++] = one;
        }
    }
    return unjudged;
}

static void sweep(jni_interface env)
{
    if (kept.canary && !is_collected(env, kept.canary) &&
        !(kept.oldest_witness && is_collected(env, kept.oldest_witness)))
        return;
    if (kept.canary) {
        delete_reference(env, kept.canary);
        struct record survival = {.type = RECORD_SURVIVAL,
                                  .flags = kept.budget ? SURVIVAL_HIDES_DEATHS : 0,
                                  .id = drop_objects(env, true)};
        if (channel_enter()) {
            channel_send(&survival, sizeof survival, NULL);
            channel_leave();
        }
    }
    kept.canary = make_garbage(env);
}

void survivors_learn_collector(const void *inside_vm)
{
    struct vm_tables tables;
    if (!vm_tables_open(&tables, inside_vm))
        return;
    bool is_z = vm_tables_is_set(&tables, "UseZGC");
    kept.is_concurrent = is_z || vm_tables_is_set(&tables, "UseShenandoahGC");
    uint32_t version =
        vm_static(vm_tables_field(&tables, "Abstract_VM_Version::_vm_major_version"));
    bool has_generations = version >= 24 || vm_tables_is_set(&tables, "ZGenerational");
    const void *heap_bytes = vm_tables_flag(&tables, "MaxHeapSize").value;
    if (is_z && has_generations && heap_bytes)
        kept.budget = *(const size_t *)heap_bytes / HEAP_PER_BUDGET;
}

static jni_object add_object(jni_interface env, jni_object object, uint64_t charge)
{
    struct followed one = {.object = weak_reference(env, object), .charge = charge};
    if (!one.object)
        return NULL;
    is_sweeping = true;
    one.witness = kept.is_concurrent ? make_garbage(env) : NULL;
    is_sweeping = false;
    kept.oldest_witness = kept.oldest_witness ?: one.witness;
    kept.charged += one.witness ? charge : 0;
    kept.objects[kept.count++] = one;
    return one.object;
}

void survivors_sweep(jni_interface env)
{
    if (is_sweeping || !channel.tracks_frees)
        return;
    pthread_mutex_lock(&kept.lock);
    is_sweeping = true;
    sweep(env);
    is_sweeping = false;
    pthread_mutex_unlock(&kept.lock);
}

const void *survivors_follow(jni_interface env, jni_object object, uint64_t size)
{
    if (is_sweeping || !channel.tracks_frees)
        return NULL;
    survivors_sweep(env); /* first, or the object would seem to have survived */
    const void *block = humongous_follow(env, object, size);
    if (block)
        return block;
    pthread_mutex_lock(&kept.lock);
    kept.objects = kept.objects ?: runtime_map_table(MAX_OBJECTS * sizeof *kept.objects);
    refund(MAX(size, (uint64_t)channel.period_bytes) / ALLOCATED_PER_REFUND);
    bool is_large = size * PERIOD_PER_SMALL_OBJECT > (uint64_t)channel.period_bytes;
    uint64_t charge = kept.budget && is_large ? size : 0;
    bool fits = kept.charged + charge <= kept.budget;
    if (fits && kept.objects && kept.count < MAX_OBJECTS)
        block = add_object(env, object, charge);
    pthread_mutex_unlock(&kept.lock);
    if (!fits && !atomic_exchange(&kept.has_left_out, true))
        channel_note("Some large objects count as [runtime's heap], since following them would "
                     "keep ZGC from freeing them. With -XX:+UseG1GC all are followed.");
    return block;
}

static bool is_wanted(void)
{
    if (!channel.tracks_frees || !channel_enter())
        return false;
    channel_leave();
    return true;
}

static void *watch(void *data)
{
    jni_interface java_vm = data, env;
    struct {
        int version;
        const char *name;
        jni_object group;
    } details = {JNI_VERSION, "wick-live", NULL};
    if (JNI_CALL(java_vm, JNI_ATTACH_DAEMON, int, jni_interface *, void *)(java_vm, &env,
                                                                           &details) == 0) {
        for (; is_wanted(); nanosleep(&(struct timespec){0, SWEEP_EVERY_NS}, NULL))
            survivors_sweep(env);
        pthread_mutex_lock(&kept.lock);
        drop_objects(env, false);
        kept.charged = 0;
        pthread_mutex_unlock(&kept.lock);
        humongous_drop_all();
        JNI_CALL(java_vm, JNI_DETACH_THREAD, int)(java_vm);
    }
    kept.is_watched = false;
    return NULL;
}

void survivors_watch(jni_interface java_vm)
{
    pthread_attr_t attributes;
    if (!channel.tracks_frees || atomic_exchange(&kept.is_watched, true))
        return;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&(pthread_t){0}, &attributes, watch, (void *)java_vm) != 0)
        kept.is_watched = false;
    pthread_attr_destroy(&attributes);
}
