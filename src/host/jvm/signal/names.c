#include "host/jvm/signal/names.h"

#include "common/frame_kinds.h"
#include "common/macros.h"
#include "host/jvm/signal/spelling.h"
#include "host/signal/runtime.h"

__attribute__((noinline)) static uint32_t send_method(uint64_t hash, const struct method *method)
{
    /* Copied first: a fault in the middle of a record would leave it unfinished in the ring. */
    struct spelling name, file;
    return function_name_send(hash, FUNCTION_JAVA, method_line(method, 0),
                              spell_method(&name, method->holder, method->name),
                              spell_source_path(&file, method->holder, method_source_file(method)));
}

uint32_t name_method(const struct method *method)
{
    uint64_t hash = function_name_hash(method->holder, method->name);
    uint32_t id = function_name_find(hash);
    return LIKELY(id) ? id : send_method(hash, method);
}
