/* Spends its time on signals whose handler asks for the alternate stack, as Go's do. Most ticks
 * then fall due while one of those is being delivered. */
#include <signal.h>
#include <time.h>

static void do_nothing(int signal)
{
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_ONSTACK}, NULL);
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int i = 0; i < 1000; i++)
            raise(SIGUSR1);
    return 0;
}
