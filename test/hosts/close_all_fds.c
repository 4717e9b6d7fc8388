/* A daemon closes every descriptor above 2, moves to "/" and opens its own files;
 * its parent checks them once it has exited. A profiler that still trusts its old
 * descriptor numbers closes or writes into them, or loses a relative output path. */
#include "common.h"
#include <sys/syscall.h>

enum { FILES = 32 };

static const char content[] = "written by the daemon\n";
static pthread_barrier_t barrier;

DEFINE_HOT(hot_after_close)

static void *old_thread(void *arg)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    hot_after_close(200 * MS);
    return NULL;
}

static const char *file_path(const char *dir, int index)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", dir, index);
    return path;
}

static int run_daemon(const char *dir)
{
    int fds[FILES];
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(old_thread, NULL);
    pthread_barrier_wait(&barrier);
    FOR_CPU_TIME (100 * MS)
        spin(40000);

    if (syscall(SYS_close_range, 3, ~0U, 0) != 0)
        closefrom(3);
    MUST(chdir("/") == 0);
    for (int i = 0; i < FILES; i++)
        MUST((fds[i] = open(file_path(dir, i), O_RDWR | O_CREAT, 0600)) >= 0);

    pthread_barrier_wait(&barrier);
    hot_after_close(200 * MS);
    join(thread);
    for (int i = 0; i < FILES; i++)
        CHECK(write(fds[i], content, sizeof content) == sizeof content,
              "write to own descriptor %d: %s", fds[i], strerror(errno));
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_daemon(argv[1]);
    char dir[512];
    make_temp_dir(dir, sizeof dir);
    expect_exit(start_self(dir), 0);
    for (int i = 0; i < FILES; i++) {
        char found[256];
        int fd = open(file_path(dir, i), O_RDONLY);
        ssize_t size = read(fd, found, sizeof found);
        CHECK(size == sizeof content && memcmp(found, content, size) == 0,
              "file %d holds %zd bytes of foreign content", i, size);
        close(fd);
        unlink(file_path(dir, i));
    }
    rmdir(dir);
    return ok();
}
