/* PHP's frames for the reader process. */
#include "host/reader/agent.h"
#include "host/php/layout.h"
#include "host/php/signal/stack.h"

/* A release that wick does not know gets its note from the first walk. */
static enum agent_opening open_php(const void *symbol)
{
    return php_find_vm() ? AGENT_OPENED : AGENT_REFUSED;
}

OUTSIDE_AGENT(php_agent, .symbol = PHP_SYMBOL, .runtime = &php_runtime, .open = open_php,
              .refusal = UNREACHABLE_PHP_NOTE);
