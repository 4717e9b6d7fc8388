/* The name is the object's attribute _name. Another thread may change or free the object during the
 * search, so that reads through the kernel, and believes only a str under the right key. */
#include "host/python/signal/thread_name.h"

#include "context.h"
#include "host/python/signal/object.h"

uint64_t thread_object_of(uint64_t outermost_frame)
{
    uint64_t code = python_reference(outermost_frame, python.at.frame.code);
    return code_is(python_word, code, "threading.py", "_bootstrap")
               ? python_reference(outermost_frame, python.at.frame.locals)
               : 0;
}

/* threading's dict from identifiers to Threads, or 0. There may be thousands of modules, so
 * they are searched again only when their number has changed. */
static uint64_t find_active_threads(uint64_t interpreter)
{
    static _Atomic uint64_t found, searched;
    if (found)
        return found;
    uint64_t modules = python_word(interpreter, python.at.interpreter.modules);
    if (!object_type_is(python_word, modules, "dict") ||
        object_field(python_word, modules, 0) == searched)
        return 0;
    uint64_t module = dict_find(python_word, modules, "threading");
    searched = module ? 0 : object_field(python_word, modules, 0);
    if (!object_type_is(python_word, module, "module"))
        return 0;
    found = dict_find(python_word, object_field(python_word, module, 0), "_active");
    return found;
}

static bool is_own_identifier(uint64_t number)
{
    return number &&
           int_as_address(python_word, number) == get_thread_pointer() + python.thread_id_distance;
}

uint64_t renamed_thread_object(uint64_t interpreter)
{
    enum { MAX_SEARCHED = 16 }; /* the main thread is the first */
    static _Atomic uint64_t last_renamed;
    uint64_t active = find_active_threads(interpreter);
    if (!object_type_is(python_word, active, "dict"))
        return 0;
    struct entries threads = dict_entries(python_word, active);
    for (uint32_t i = 0; i < MIN(threads.count, MAX_SEARCHED); i++) {
        if (!is_own_identifier(entry_key(python_word, &threads, i)))
            continue;
        uint64_t thread = entry_value(python_word, &threads, i);
        uint64_t name = object_attribute(python_word, thread, "_name");
        struct wide_text text;
        if (!name || !string_locate(name, python_word, &text))
            return 0;
        /* The kernel's name says more than one that threading made up. */
        bool is_made_up = text_begins_with(text, "MainThread") || text_begins_with(text, "Dummy-");
        if (is_made_up && thread != last_renamed)
            return 0;
        last_renamed = thread;
        return thread;
    }
    return 0;
}

static bool peek_text(uint64_t string, char name[WHOLE_THREAD_NAME_BYTES])
{
    uint32_t units[WHOLE_THREAD_NAME_BYTES];
    struct wide_text text;
    if (!string_locate(string, object_peek, &text))
        return false;
    size_t size = MIN(text.length, COUNT_OF(units)) * text.unit_bytes;
    if (runtime_peek(units, (uintptr_t)text.units, size) != size)
        return false;
    text = (struct wide_text){units, size / text.unit_bytes, text.unit_bytes};
    name[wide_text_to_utf8(text, name, WHOLE_THREAD_NAME_BYTES - 1)] = '\0';
    return name[0];
}

bool find_python_thread_name(uint64_t thread_object, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES])
{
    uint64_t string = object_attribute(object_peek, thread_object, "_name");
    return string && peek_text(string, name);
}
