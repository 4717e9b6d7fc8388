#include "aggregate/image/event_sites.h"

#include "common/macros.h"
#include "util/text.h"

stack_id site_in_java(const struct profile *profile, stack_id stack)
{
    stack_id java = stack;
    while (java && profile_leaf(profile, java)->kind != FUNCTION_JAVA)
        java = profile_stack(profile, java)->caller;
    return java ?: stack;
}

static bool only_passes_on(const char *name)
{
    static const char *const starts[] = {"operator new",
                                         "std::__new_allocator",
                                         "__gnu_cxx::new_allocator",
                                         "std::allocator",
                                         "__rdl_",
                                         "__rust_",
                                         "__rustc::",
                                         "alloc::alloc::",
                                         "<alloc::alloc::",
                                         "alloc::raw_vec::",
                                         "<alloc::raw_vec::",
                                         "std::sys::alloc::",
                                         "std::sys::sync::",
                                         "std::sys::pal::unix::futex::",
                                         "std::sync::",
                                         "__gthread_mutex_",
                                         "std::mutex::",
                                         "std::lock_guard::",
                                         "std::unique_lock::",
                                         "_PyMem_",
                                         "PyMem_",
                                         "PyObject_Malloc",
                                         "PyObject_Calloc",
                                         "PyObject_Realloc"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}

static bool is_rubys_own(const struct profile *profile, const struct function *function)
{
    const char *module =
        lbasename(profile_string(profile, profile_module(profile, function->module)->path));
    return starts_with(module, "libruby") || starts_with(module, "ruby");
}

stack_id site_in_native_code(const struct profile *profile, stack_id stack)
{
    stack_id site = stack;
    while (site && is_rubys_own(profile, profile_leaf(profile, site)))
        site = profile_stack(profile, site)->caller;
    if (site != stack && profile_leaf(profile, site)->kind == FUNCTION_RUBY)
        return site;
    while (profile_stack(profile, stack)->caller &&
           only_passes_on(profile_string(profile, profile_leaf(profile, stack)->name)))
        stack = profile_stack(profile, stack)->caller;
    return stack;
}
