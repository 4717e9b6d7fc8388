/* libwick.so as a Ruby extension. It defines Wick::Native, on which the gem builds; see
 * tools/gem/sig/wick/native.rbs. */
#include "common/macros.h"
#include "host/ruby/agent.h"
#include "host/ruby/names.h"
#include "host/ruby/stack_log.h"
#include "host/session/session.h"
#include "host/signal/runtime.h"
#include "wick.h"

#include <dlfcn.h>

void Init_libwick(void);

static bool was_started_here;

static VALUE check(int result)
{
    if (result < 0)
        ruby.rb_raise(ruby.rb_path2class("Wick::Error"), "%s", wick_error());
    return ruby.nil;
}

static VALUE start(VALUE self, volatile VALUE options)
{
    check(wick_start(ruby.rb_string_value_cstr(&options)));
    was_started_here = true;
    return ruby.nil;
}

static VALUE stop(VALUE self)
{
    /* A tick after the last names would find frames that get none. */
    if (was_started_here)
        wick_pause();
    was_started_here = false;
    names_send();
    return check(wick_stop());
}

static VALUE pause_sampling(VALUE self)
{
    return check(wick_pause());
}

static VALUE resume_sampling(VALUE self)
{
    return check(wick_resume());
}

static VALUE write_profile(VALUE self, volatile VALUE path)
{
    names_send();
    return check(wick_write(ruby.rb_string_value_cstr(&path)));
}

static VALUE set_label(VALUE self, volatile VALUE key, volatile VALUE value)
{
    const char *text = value == ruby.nil ? NULL : ruby.rb_string_value_cstr(&value);
    return check(wick_set_label(ruby.rb_string_value_cstr(&key), text));
}

static VALUE has_recording(VALUE self)
{
    return session_is_running() ? RUBY_TRUE : RUBY_FALSE;
}

static VALUE is_paused(VALUE self)
{
    return channel.paused ? RUBY_TRUE : RUBY_FALSE;
}

static VALUE thread_id(VALUE self)
{
    return ruby_fixnum(kernel_call(SYS_gettid));
}

static VALUE version(VALUE self)
{
    return ruby.rb_utf8_str_new_cstr(WICK_VERSION);
}

static void define_methods(void)
{
    static const struct {
        const char *name;
        void *function;
        int arity;
    } methods[] = {
        {"start", start, 1},
        {"stop", stop, 0},
        {"pause", pause_sampling, 0},
        {"resume", resume_sampling, 0},
        {"write", write_profile, 1},
        {"set_label", set_label, 2},
        {"recording?", has_recording, 0},
        {"paused?", is_paused, 0},
        {"thread_id", thread_id, 0},
        {"version", version, 0},
        {"log_start", stack_log_start, 2},
        {"log_stop", stack_log_stop, 0},
        {"log_sample", stack_log_sample, 0},
        {"log_take", stack_log_take, 0},
    };
    VALUE native = ruby.rb_define_module_under(ruby.rb_define_module("Wick"), "Native");
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        ruby.rb_define_singleton_method(native, methods[i].name, methods[i].function,
                                        methods[i].arity);
}

void Init_libwick(void)
{
    /* A copy that was preloaded or attached owns the signals, so the gem must use that one. */
    void (*first)(void) = (void (*)(void))dlsym(dlopen(NULL, RTLD_LAZY), "Init_libwick");
    if (first && first != Init_libwick) {
        first();
    } else if (ruby_agent_prepare()) {
        stack_log_prepare();
        define_methods();
    }
}
