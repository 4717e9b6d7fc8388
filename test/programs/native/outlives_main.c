/* Prints a line once its main thread has ended, and exits when it has read one. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    dprintf(STDOUT_FILENO, "\n");
    _exit(getchar() != '\n');
}

int main(void)
{
    pthread_create(&(pthread_t){0}, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
