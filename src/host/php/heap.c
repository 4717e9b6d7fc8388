#include "host/php/heap.h"

#include "host/hooks/shutdown.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { OUTPUT_IS_ACTIVE = 0x100000 };

/* PHP's output_globals, from 7.0 on. */
static const volatile struct output_globals {
    int handler_size; /* 0 until the first request */
    int unused[12];
    int flags;
} * output;

static const char *const *server_name; /* the first field of sapi_module */

/* A request's output is closed after its last PHP code has run, and before its values are freed. A
 * server goes on to the next request, so only the command line's one request is a shutdown. */
static bool has_script_ended(void)
{
    return output->handler_size && !(output->flags & OUTPUT_IS_ACTIVE) && *server_name &&
           strcmp(*server_name, "cli") == 0;
}

void php_follow_heap(void)
{
    if (!channel.samples_heap)
        return;
    const char *uses_own_heap = getenv("USE_ZEND_ALLOC");
    if (!uses_own_heap || strtol(uses_own_heap, NULL, 10))
        channel_note("PHP's values are missing, and the live heap has only the calls that made "
                     "PHP's heap grow. To see each value, run it with USE_ZEND_ALLOC=0.");
    /* A PHP that is a library may be unloaded. */
    const void *program = (void *)getauxval(AT_ENTRY);
    output = symbol_find_beside(program, "output_globals");
    server_name = symbol_find_beside(program, "sapi_module");
    if (output && server_name)
        runtime_is_shutting_down = has_script_ended;
}
