/* PHP's frames for the reader process. */
#include "host/reader/agent.h"
#include "host/php/layout.h"
#include "host/php/signal/stack.h"
#include "host/php/signal/vm.h"

/* A release that wick does not know gets its note from the first walk. */
static enum agent_opening open_php(const void *symbol)
{
    return php_find_vm() ? AGENT_OPENED : AGENT_REFUSED;
}

static void meet_thread(const struct reader_thread *request)
{
    php.has_moved_on = request->stack_size > 0;
}

OUTSIDE_AGENT(php_agent, .symbol = PHP_SYMBOL, .runtime = &php_runtime, .open = open_php,
              .meet_thread = meet_thread, .refusal = UNREACHABLE_PHP_NOTE);
