/* The part of CRuby's C API that the agent uses, found by name, so that one build serves every
 * version and needs no headers. */
#ifndef WICK_HOST_RUBY_SIGNAL_VM_H
#define WICK_HOST_RUBY_SIGNAL_VM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t VALUE;

/* nil is not among them: its value depends on the version. */
enum { RUBY_FALSE = 0, RUBY_TRUE = 0x14 };

enum { RUBY_EVENT_NEW_OBJECT = 0x100000 };

/* rb_data_type_t. With the rest zero, an object has no write barriers, and every GC marks it. */
struct ruby_data_type {
    const char *name;
    void (*mark)(void *);
    void (*free)(void *);
    size_t (*size)(const void *);
    void (*compact)(void *);
    void *rest[16];
};

/* clang-format off */
#define RUBY_FUNCTIONS(X) \
    /* These serve in a signal handler: */ \
    X(int, rb_profile_frames, (int start, int limit, VALUE *frames, int *lines)) \
    X(int, rb_during_gc, (void)) \
    X(size_t, rb_gc_count, (void)) \
    X(VALUE, rb_gc_latest_gc_info, (VALUE key)) /* once it has been called outside one */ \
    X(int, ruby_native_thread_p, (void)) \
    X(int, ruby_thread_has_gvl_p, (void)) \
    X(VALUE, rb_thread_current, (void)) \
    /* These do not: */ \
    X(VALUE, rb_profile_frame_full_label, (VALUE frame)) \
    X(VALUE, rb_profile_frame_label, (VALUE frame)) \
    X(VALUE, rb_profile_frame_method_name, (VALUE frame)) \
    X(VALUE, rb_profile_frame_absolute_path, (VALUE frame)) \
    X(VALUE, rb_profile_frame_path, (VALUE frame)) \
    X(VALUE, rb_profile_frame_first_lineno, (VALUE frame)) \
    X(VALUE, rb_profile_frame_singleton_method_p, (VALUE frame)) \
    X(VALUE, rb_mod_name, (VALUE module)) \
    X(VALUE, rb_attr_get, (VALUE object, VALUE id)) \
    X(VALUE, rb_data_typed_object_wrap, (VALUE class, void *data, const struct ruby_data_type *)) \
    X(void, rb_gc_register_mark_object, (VALUE object)) \
    X(void, rb_gc_mark_maybe, (VALUE object)) \
    X(VALUE, rb_gc_location, (VALUE object)) \
    X(VALUE, rb_gc_disable, (void)) \
    X(VALUE, rb_gc_enable, (void)) \
    X(void, rb_set_end_proc, (void (*function)(VALUE), VALUE argument)) \
    X(void, ruby_vm_at_exit, (void (*function)(void *))) \
    X(VALUE, rb_protect, (VALUE (*function)(VALUE), VALUE argument, int *failed)) \
    X(VALUE, rb_errinfo, (void)) \
    X(void, rb_set_errinfo, (VALUE error)) \
    X(int, rb_reserved_fd_p, (int fd)) \
    X(VALUE, rb_intern, (const char *name)) \
    X(VALUE, rb_id2sym, (VALUE id)) \
    X(VALUE, rb_ary_new, (void)) \
    X(VALUE, rb_ary_entry, (VALUE array, long index)) \
    X(VALUE, rb_ary_push, (VALUE array, VALUE item)) \
    X(VALUE, rb_utf8_str_new_cstr, (const char *text)) \
    X(char *, rb_string_value_cstr, (volatile VALUE *string)) \
    X(long, rb_num2long, (VALUE number)) \
    X(VALUE, rb_define_module, (const char *name)) \
    X(VALUE, rb_define_module_under, (VALUE outer, const char *name)) \
    X(void, rb_define_singleton_method, (VALUE object, const char *name, void *function, int arity)) \
    X(VALUE, rb_path2class, (const char *name)) \
    X(void, rb_raise, (VALUE class, const char *format, ...)) \
    X(VALUE, rb_tracepoint_new, (VALUE thread, uint32_t events, void (*)(VALUE, void *), void *)) \
    X(VALUE, rb_tracepoint_enable, (VALUE tracepoint)) \
    X(VALUE, rb_tracepoint_disable, (VALUE tracepoint))
/* clang-format on */

enum vm_state {
    VM_UNKNOWN,  /* there is no Ruby here that the agent knows */
    VM_FOUND,    /* the functions are there; the VM may not be */
    VM_PREPARED, /* the values are there too, and the frame table is known to the GC */
    VM_ENDED,
};

struct ruby_vm {
    _Atomic enum vm_state state;
#define DECLARE(type, name, parameters) type(*name) parameters; /* NOLINT(*-parentheses) */
    RUBY_FUNCTIONS(DECLARE)
#undef DECLARE

    /* Postponed jobs: the first two from 3.3 on, the others before that. */
    unsigned (*preregister_job)(unsigned flags, void (*job)(void *), void *data);
    void (*trigger_job)(unsigned handle);
    int (*register_job)(unsigned flags, void (*job)(void *), void *data);
    const void *flush_jobs;

    VALUE (*attached_object)(VALUE singleton); /* from 3.2 on */

    void (*job)(void *);         /* the agent's only one */
    const volatile VALUE *argv0; /* set once the core classes are defined */

    VALUE nil;
    struct {
        VALUE state, marking, sweeping, major_by;
    } symbols;
};
extern struct ruby_vm ruby;

static inline VALUE ruby_fixnum(long number)
{
    return (VALUE)number << 1 | 1;
}

#endif
