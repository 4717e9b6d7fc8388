/* The name is the object's attribute _name. Another thread may change or free the object during the
 * search, so that reads through the kernel, and believes only a str under the right key. */
#include "host/python/signal/thread_name.h"

#include "host/python/signal/code.h"
#include "host/python/signal/object.h"

uint64_t thread_object_of(uint64_t outermost_frame)
{
    uint64_t code = python_reference(outermost_frame, python.at.frame.code);
    return code_is(python_word, code, "threading.py", "_bootstrap")
               ? python_reference(outermost_frame, python.at.frame.locals)
               : 0;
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
