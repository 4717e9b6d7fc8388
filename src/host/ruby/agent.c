#include "host/ruby/agent.h"

#include "common/ruby_versions.h"
#include "host/hooks/conditions.h"
#include "host/process/symbols.h"
#include "host/ruby/functions.h"
#include "host/ruby/names.h"
#include "host/ruby/objects.h"
#include "host/ruby/signal/job.h"
#include "host/ruby/signal/stack.h"
#include "host/session/session.h"
#include "host/signal/runtime.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static bool has_mn_threads, polls_in_waits;

static void end_with_vm(void *unused)
{
    ruby.state = VM_ENDED;
    names_close_table();
}

/* With M:N threads, Ruby 4.0 can leave a native thread spinning in its scheduler, which faults if
 * it runs once the main thread has been freed. Ruby alone often exits first, but we make that
 * slower. */
static void precede_teardown(void *unused)
{
    end_with_vm(NULL);
    if (has_mn_threads)
        fault_guard_delay_others();
}

static void send_last_names(VALUE unused)
{
    names_send();
}

static VALUE symbol(const char *name)
{
    return ruby.rb_id2sym(ruby.rb_intern(name));
}

/* Calls no Ruby method: one could be redefined or traced, or receive another thread's exception. */
static void prepare(void)
{
    /* Ruby frees this object as it starts to take itself apart. */
    static const struct ruby_data_type table_type = {"wick frames", .mark = names_mark,
                                                     .free = precede_teardown,
                                                     .compact = names_follow_compaction};

    ruby.nil = ruby.rb_ary_entry(ruby.rb_ary_new(), 0);
    ruby.symbols.state = symbol("state");
    ruby.symbols.marking = symbol("marking");
    ruby.symbols.sweeping = symbol("sweeping");
    ruby.symbols.major_by = symbol("major_by");
    ruby.rb_gc_latest_gc_info(ruby.symbols.state);
    ruby.rb_gc_register_mark_object(ruby.rb_data_typed_object_wrap(0, &ruby, &table_type));
    ruby.rb_set_end_proc(send_last_names, ruby.nil);
    ruby.ruby_vm_at_exit(end_with_vm);
    ruby.state = VM_PREPARED;
}

static void run_job(void *unused)
{
    int saved_errno = errno;
    if (ruby_agent_prepare()) {
        names_send();
        objects_follow_recording();
    }
    errno = saved_errno;
}

/* Without ticks, the first sample may be long in coming. */
static void hook_events(void)
{
    if (channel.times_locks)
        conditions_hook(ruby.rb_profile_frames);
    /* Before 3.3, one sleeper also watches for signals, and so polls whatever it waits for. */
    if (channel.times_locks && polls_in_waits)
        conditions_hook_polls(ruby.rb_profile_frames, ruby.rb_reserved_fd_p);
    if (channel.times_locks && has_mn_threads)
        channel_note("Under RUBY_MN_THREADS, only the main thread's waits for a lock are timed.");
    if (*ruby.argv0 && ruby.state != VM_ENDED && ruby.ruby_native_thread_p())
        job_post();
}

static void activate(const int *version)
{
    if (!ruby_version_is_known(version) || !ruby_find_functions()) {
        channel_note("Only native frames are shown: wick knows Ruby " KNOWN_RUBY_VERSIONS ".");
        return;
    }
    if (!names_map_table()) {
        channel_note("Only native frames are shown: there is no memory for Ruby's.");
        return;
    }
    ruby.job = run_job;
    ruby.state = VM_FOUND;
    polls_in_waits = version[0] == 3 && version[1] < 3;
    const char *mn_threads = getenv("RUBY_MN_THREADS");
    has_mn_threads = version[0] >= 4 && mn_threads && strtol(mn_threads, NULL, 10) > 0;
    pthread_atfork(NULL, NULL, names_follow_fork);
    ruby_runtime.hook_events = hook_events;
    if (channel.samples_heap || channel.times_locks)
        runtime_await_symbol("Init_encdb", hook_events); /* the first extension that Ruby loads */
    if (!runtime_activate(&ruby_runtime))
        channel_note("Only native frames are shown: there is no memory for Ruby's.");
}

__attribute__((constructor)) static void look_for_ruby(void)
{
    int saved_errno = errno;
    session_start_from_environment();
    const int *version = symbol_find("ruby_api_version");
    if (version && ruby.state == VM_UNKNOWN)
        activate(version);
    errno = saved_errno;
}

bool ruby_agent_prepare(void)
{
    static _Atomic bool has_begun;
    if (ruby.state == VM_UNKNOWN) /* a preloaded library may be older than an embedded Ruby */
        look_for_ruby();
    if (ruby.state == VM_FOUND && !atomic_exchange(&has_begun, true))
        prepare();
    return ruby.state == VM_PREPARED;
}
