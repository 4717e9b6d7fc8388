/* load processes|threads|modules|seconds COUNT: one kind of work, to see how wick's cost grows.
 * Built a second time as load.so, of which it loads copies. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS_PER_MS = 1000000 };

static pthread_barrier_t barrier;

void spin(long rounds);
void spin(long rounds)
{
    for (unsigned long x = 1; rounds-- > 0; x = x * 6364136223846793005UL + 1)
        __asm__ volatile("" : "+r"(x));
}

static void run_processes(long count)
{
    for (pid_t pid; count-- > 0; wait(NULL))
        if (posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) != 0)
            abort();
}

static void *gather(void *arg)
{
    spin(ROUNDS_PER_MS / 10);
    pthread_barrier_wait(&barrier);
    return arg;
}

static void run_threads(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, gather, NULL) != 0)
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* The copies differ in their build ID, which the link sets to "wick-load-000000". */
static void run_modules(long count, const char *program)
{
    static char image[1 << 20];
    char path[4096];
    snprintf(path, sizeof path, "%s.so", program);
    ssize_t size = read(open(path, O_RDONLY), image, sizeof image);
    char *id = size > 0 ? memmem(image, size, "wick-load-", 10) : NULL;
    for (long i = 0; id && i < count; i++) {
        memcpy(id + 10, &i, 4);
        snprintf(path, sizeof path, "./module-%ld.so", i);
        int fd = creat(path, 0600);
        void *module = write(fd, image, size) == size ? dlopen(path, RTLD_NOW) : NULL;
        if (!module)
            abort();
        close(fd);
        ((void (*)(long))dlsym(module, "spin"))(2 * ROUNDS_PER_MS);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "processes") == 0)
        run_processes(count);
    else if (strcmp(argv[1], "threads") == 0)
        run_threads(count);
    else if (strcmp(argv[1], "modules") == 0)
        run_modules(count, argv[0]);
    else
        spin(count * 1000 * ROUNDS_PER_MS);
    return 0;
}
