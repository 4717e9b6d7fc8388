/* Finds PHP in the process, by its symbols, whether it is the program or a library. */
#include "host/php/heap.h"
#include "host/php/layout.h"
#include "host/php/signal/stack.h"
#include "host/session/session.h"

#include <errno.h>

static void activate(void)
{
    php_runtime.hook_events = php_follow_heap;
    if (!php_find_vm())
        channel_note(UNREACHABLE_PHP_NOTE);
    else if (!runtime_activate(&php_runtime))
        channel_note("Only native frames are shown: there is no memory for PHP's.");
}

/* Apache unloads PHP and loads it again, while it starts and at each restart. */
__attribute__((constructor)) static void look_for_php(void)
{
    int saved_errno = errno;
    session_start_from_environment();
    runtime_follow_symbol(PHP_SYMBOL, activate);
    runtime_follow_symbol(OPCACHE_SYMBOL, php_find_opcache);
    errno = saved_errno;
}
