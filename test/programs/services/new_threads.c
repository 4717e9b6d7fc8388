/* Starts threads until its input ends, and checks that each has its own signal mask. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static void *check_mask(void *wrong)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGUSR1) ? wrong : NULL;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (int waiting; (waiting = poll(&(struct pollfd){0, POLLIN, 0}, 1, 0)) != 1;) {
        pthread_t thread;
        void *result;
        if (waiting < 0 || pthread_create(&thread, NULL, check_mask, &thread) ||
            pthread_join(thread, &result) || result || check_mask(&thread))
            return 1;
    }
    return puts("ok") < 0;
}
