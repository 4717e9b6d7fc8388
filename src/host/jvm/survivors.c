#include "host/jvm/survivors.h"

#include "common/macros.h"
#include "host/hooks/heap.h"
#include "host/jvm/humongous.h"
#include "host/signal/runtime.h"

#include <pthread.h>
#include <time.h>

enum { MAX_OBJECTS = 1 << 19 };

#define SWEEP_EVERY_NS (100 * NS_PER_MS)

static struct {
    pthread_mutex_t lock;
    jni_object *objects; /* weak references, as is the canary */
    size_t count;
    jni_object canary; /* garbage, so that the next collection clears it */
    _Atomic bool is_watched;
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

static void drop_objects(jni_interface env, bool only_collected)
{
    for (size_t i = kept.count; i-- > 0;) {
        if (only_collected && !is_collected(env, kept.objects[i]))
            continue;
        live_blocks_forget(kept.objects[i]);
        delete_reference(env, kept.objects[i]);
        kept.objects[i] = kept.objects[--kept.count];
    }
}

static void sweep(jni_interface env)
{
    if (kept.canary && !is_collected(env, kept.canary))
        return;
    if (kept.canary) {
        delete_reference(env, kept.canary);
        drop_objects(env, true);
        if (channel_enter()) {
            channel_send(&(struct record){.type = RECORD_SURVIVAL}, sizeof(struct record), NULL);
            channel_leave();
        }
    }
    jni_object garbage = JNI_CALL(env, JNI_NEW_STRING_UTF, jni_object, const char *)(env, "wick");
    kept.canary = weak_reference(env, garbage);
    JNI_CALL(env, JNI_DELETE_LOCAL_REF, void, jni_object)(env, garbage);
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
    jni_object weak = kept.objects && kept.count < MAX_OBJECTS ? weak_reference(env, object) : NULL;
    if (weak)
        kept.objects[kept.count++] = weak;
    pthread_mutex_unlock(&kept.lock);
    return weak;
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
