/* Stands in for the library of a PHP 8.2 without threads. A call of execute_ex is a built-in
 * function of the given name, which runs `work`: from the evaluator's cold part, if it is asked to.
 */
#include "registry.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

volatile uint64_t executor_globals[100];

__attribute__((cold, noinline)) static void run_rarely(void (*work)(void))
{
    work();
    executor_globals[0]++;
}

void execute_ex(const char *name, void (*work)(void), bool is_cold)
{
    enum { CURRENT_FRAME = 488 / 8 };
    uint64_t string[8] = {[2] = strlen(name)};
    memcpy(string + 3, name, string[2]);
    uint64_t function[3] = {1, (uintptr_t)string};
    uint64_t frame[7] = {
        [3] = (uintptr_t)function, [5] = 1 << 17, [6] = executor_globals[CURRENT_FRAME]};
    executor_globals[CURRENT_FRAME] = (uintptr_t)frame;
    if (is_cold)
        run_rarely(work);
    else
        work();
    executor_globals[CURRENT_FRAME] = frame[6];
}

/* A function of PHP's that runs no script. */
void zend_hash_func(void (*work)(void))
{
    work();
    executor_globals[0]++;
}
