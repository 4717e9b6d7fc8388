#include "host/jvm/agent.h"

#include "common/options.h"
#include "context.h"
#include "host/hooks/conditions.h"
#include "host/jvm/learn_layout.h"
#include "host/jvm/objects.h"
#include "host/jvm/signal/call_sites.h"
#include "host/jvm/signal/walk.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/session/session.h"
#include "host/signal/runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    _Atomic bool has_looked;
    bool can_walk;
    bool lacks_old_positions; /* of code that was compiled before wick came */
    struct error obstacle;
    const void *inside_vm;
} agent = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* By default the compilers record only where safepoints are in the source, and time in an inlined
 * method goes to whatever holds the next one. This flag changes no generated code. */
static bool record_all_positions(const struct vm_tables *tables)
{
    struct vm_flag flag = vm_tables_flag(tables, "DebugNonSafepoints");
    if (!flag.value || *flag.value || !flag.is_default)
        return false;
    return *flag.value = true;
}

/* -Xcheck:jni looks up sigaction by name, and would report our fault handler on stdout. */
static void *find_symbol(void *handle, const char *name)
{
    bool wants_ours = handle == RTLD_DEFAULT && strcmp(name, "sigaction") == 0;
    return wants_ours ? (void *)sigaction : dlsym(handle, name);
}

static void conceal_handler(const struct vm_tables *tables, const char *library_path)
{
    struct vm_flag checks = vm_tables_flag(tables, "CheckJNICalls");
    if (checks.value && *checks.value)
        imports_redirect(library_path, &(struct redirect){"dlsym", (void *)find_symbol}, 1);
}

static bool is_own_vm_thread(uint64_t address)
{
    uint64_t base = 0, size = 0;
    runtime_peek(&base, address + vm.thread.stack_base.offset, sizeof base);
    runtime_peek(&size, address + vm.thread.stack_size.offset, sizeof size);
    return base - (uintptr_t)&base < size && size < base && base % 4096 == 0;
}

/* The VM keeps each thread's Thread* under a pthread key, and the C library keeps the values of
 * its first keys in the thread's descriptor. */
static bool find_thread_slot(void)
{
    enum { KEYS_IN_DESCRIPTOR = 32, DESCRIPTOR_WORDS = 256 };
    uint64_t words[DESCRIPTOR_WORDS], descriptor = (uintptr_t)pthread_self();
    size_t count = runtime_peek(words, descriptor, sizeof words) / 8;
    for (pthread_key_t key = 0; key < KEYS_IN_DESCRIPTOR; key++) {
        uint64_t value = (uintptr_t)pthread_getspecific(key);
        for (size_t i = 0; value && i < count; i++) {
            if (words[i] == value && is_own_vm_thread(value)) {
                vm.thread.slot = (int64_t)(descriptor + i * 8 - get_thread_pointer());
                return true;
            }
        }
    }
    return false;
}

static int look_at_vm(const void *inside_vm, bool is_late, struct error *error)
{
    Dl_info place;
    struct vm_tables tables;
    if (!dladdr(inside_vm, &place) || !vm_tables_open(&tables, inside_vm))
        return fail(error, "it is not HotSpot");
    const char *missing = learn_layout(&tables, inside_vm);
    if (missing)
        return fail(error, "its tables do not describe %s", missing);
    vm.thread.has_slot = find_thread_slot();
    call_sites = runtime_map_table(sizeof *call_sites);
    if (!call_sites)
        return fail(error, "there is no memory for their names");
    conceal_handler(&tables, place.dli_fname);
    agent.lacks_old_positions = record_all_positions(&tables) && is_late;
    if (agent.lacks_old_positions) {
        struct code_cache cache;
        code_cache_open(&cache);
        vm.nmethod.last_without_positions =
            code_cache_last_compilation(&cache, kernel_call(SYS_gettid));
    }
    return 0;
}

static void add_notes(void)
{
    char note[sizeof agent.obstacle.message + 64];
    bool is_wall_time = channel.samples_idle_time && !channel.stall_above_ns;
    if (agent.can_walk && (channel.times_locks || is_wall_time) && vm.version >= 21)
        channel_note(
            "Waits of virtual threads are missing, if there are any: they hold no thread.");
    if (agent.can_walk && is_wall_time)
        channel_note("A Java thread that takes its monitor or lock back after notify or signal "
                     "counts as waiting for the condition, and not for a lock.");
    if (!agent.can_walk) {
        snprintf(note, sizeof note, "This JVM's Java frames are missing: %s.",
                 agent.obstacle.message);
        channel_note(note);
    } else if (agent.lacks_old_positions) {
        channel_note("In Java code compiled before wick came, time in an inlined method goes to "
                     "the method that it was inlined into. To see it apart, start the JVM under "
                     "wick, or with "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
    }
}

static void hook_events(void)
{
    if (channel.times_locks)
        conditions_hook(agent.inside_vm);
    if (channel.samples_heap)
        objects_hook(agent.inside_vm);
}

/* On one of the VM's threads. */
static void activate(const void *inside_vm, bool is_late)
{
    pthread_mutex_lock(&agent.lock);
    if (!agent.has_looked) {
        agent.can_walk = look_at_vm(inside_vm, is_late, &agent.obstacle) == 0;
        agent.has_looked = true;
        agent.inside_vm = inside_vm;
        jvm_runtime.hook_events = hook_events;
        dlerror(); /* or the host would find ours */
    }
    if (agent.can_walk && session_is_running() && !runtime_activate(&jvm_runtime))
        channel_note("This JVM's Java frames are missing: there is no memory for their names.");
    add_notes();
    pthread_mutex_unlock(&agent.lock);
}

static bool is_in_jvm(void *address)
{
    struct found_object found;
    if (loader.find_object(address, &found) != 0 || !found.link_map->l_name)
        return false;
    /* OpenJ9 has a library for threads. It gets as far as the note. */
    return strstr(found.link_map->l_name, "/libjvm.so") ||
           strstr(found.link_map->l_name, "/libj9thr");
}

/* However a JVM is launched or embedded, it calls this for its first thread: after it has settled
 * its options and installed its signal handlers, and before it runs or compiles any Java. */
int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size)
{
    static int (*_Atomic next)(pthread_attr_t *, size_t);
    int saved_errno = errno;
    if (!next)
        next = symbol_find_in(SYMBOLS_AFTER_WICK, __func__)
                   ?: symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, __func__);
    if (!agent.has_looked && session_is_running() && is_in_jvm(__builtin_return_address(0)))
        activate(__builtin_return_address(0), false);
    errno = saved_errno;
    return next(attributes, size);
}

void agent_await_vm(const void *inside_vm)
{
    Dl_info place;
    const struct redirect hook = {"pthread_attr_setstacksize", (void *)pthread_attr_setstacksize};
    if (dladdr(inside_vm, &place) && strstr(place.dli_fname, "/libjvm.so"))
        imports_redirect(place.dli_fname, &hook, 1);
    else /* not HotSpot, which gets as far as the note */
        activate(inside_vm, false);
}

int agent_start_late(const void *inside_vm, const char *options, struct error *error)
{
    /* Paused at first: a sleeping thread's stack is walked once, and must not be without Java. */
    char text[sizeof((struct agent_command *)0)->options + sizeof ",paused"];
    struct options parsed;
    snprintf(text, sizeof text, "%s", options);
    int result = options_from_string(&parsed, text, error);
    snprintf(text, sizeof text, "%s,paused", options);
    if (result == 0 && (result = session_start(text, error)) == 0) {
        activate(inside_vm, true);
        result = session_set_paused(parsed.sampling.paused, error);
    }
    return result;
}

int agent_write(const struct agent_command *command, struct error *error)
{
    char pattern[2 * PATH_MAX];
    agent_command_pattern(command, pattern);
    return session_write(pattern, error) < 0 ? -1 : agent_command_rename(command, error);
}
