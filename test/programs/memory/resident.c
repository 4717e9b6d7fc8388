/* Makes memory resident in each way that the arguments name, and prints how much is at its end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define SITE __attribute__((noipa)) static

void *volatile sink;

SITE char *touch(void *block, size_t size)
{
    return memset(block, 1, size);
}

#define MAP(size, flags) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (flags), -1, 0)

SITE void leak(void)
{
    for (int i = 0; i < 10; i++)
        sink = touch(malloc(MIB), MIB);
}

SITE void leak_slowly(void)
{
    for (int i = 0; i < 10000; i++) {
        sink = touch(malloc(5000), 5000);
        free(touch(malloc(5000), 5000));
    }
}

/* The kernel joins these two mappings into one. Each ends with 8 MiB resident. */
SITE void map_sparsely(void)
{
    char *start = touch(MAP(200 * MIB, MAP_PRIVATE), 12 * MIB);
    munmap(start, 2 * MIB);
    madvise(start + 2 * MIB, 2 * MIB, MADV_DONTNEED);
}

SITE void map_and_move(void)
{
    char *start = touch(MAP(4 * MIB, MAP_PRIVATE), 4 * MIB);
    sink = touch(mremap(start, 4 * MIB, 50 * MIB, MREMAP_MAYMOVE), 8 * MIB);
}

SITE void map_shared(void)
{
    sink = touch(MAP(50 * MIB, MAP_SHARED), 8 * MIB);
}

SITE void map_briefly(void)
{
    munmap(touch(MAP(400 * MIB, MAP_PRIVATE), 40 * MIB), 400 * MIB);
}

/* No wrapper sees this, and it is over before the next reading. */
SITE void hide_briefly(void)
{
    usleep(300000);
    long start = syscall(SYS_mmap, 0, 40 * MIB, PROT_READ | PROT_WRITE,
                         MAP_ANONYMOUS | MAP_PRIVATE | MAP_POPULATE, -1, 0);
    syscall(SYS_munmap, start, 40 * MIB);
}

SITE void hide_huge_briefly(void)
{
    long start =
        syscall(SYS_mmap, 0, 40 * MIB, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
    syscall(SYS_madvise, start, 40 * MIB, MADV_HUGEPAGE);
    syscall(SYS_munmap, touch((void *)start, 40 * MIB), 40 * MIB);
}

SITE void hide_beside_file(void)
{
    sink = mmap(NULL, 100 * MIB, PROT_READ, MAP_SHARED, memfd_create("file", 0), 0);
    hide_briefly();
}

SITE void hide_in_fork(void)
{
    if (fork() == 0) {
        hide_briefly();
        _exit(0);
    }
    wait(NULL);
}

SITE void write_file_briefly(void)
{
    int fd = memfd_create("file", 0);
    if (ftruncate(fd, 40 * MIB) != 0)
        abort();
    char *start = mmap(NULL, 40 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    munmap(touch(start, 40 * MIB), 40 * MIB);
}

/* The last block keeps the allocator from giving back the others. */
SITE void fragment(void)
{
    void *blocks[400];
    for (int i = 0; i < 400; i++)
        blocks[i] = touch(malloc(MIB / 16), MIB / 16);
    for (int i = 0; i < 399; i++)
        free(blocks[i]);
}

SITE void hide(void)
{
    static char data[6 << 20];
    char stack[4 << 20];
    touch(data, sizeof data);
    touch(stack, sizeof stack);
    sink = touch((void *)syscall(SYS_mmap, 0, 5 * MIB, PROT_READ | PROT_WRITE,
                                 MAP_ANONYMOUS | MAP_PRIVATE, -1, 0),
                 5 * MIB);
}

SITE void move_break(void)
{
    sink = touch(sbrk(8 * MIB), 8 * MIB);
}

/* Gives back 30 of its 32 MiB, in two ways, once the worker has had time to see them. */
SITE void give_back(void)
{
    char *start = touch(MAP(32 * MIB, MAP_PRIVATE), 32 * MIB);
    usleep(300000);
    madvise(start + MIB, 15 * MIB, MADV_DONTNEED);
    munmap(start + 16 * MIB, 15 * MIB);
}

/* Each of these holds 32 MiB for a moment, and ends with 8. */
SITE void unmap_part(void)
{
    munmap(touch(MAP(32 * MIB, MAP_PRIVATE), 32 * MIB), 24 * MIB);
}

SITE void map_over_part(void)
{
    char *start = touch(MAP(32 * MIB, MAP_PRIVATE), 32 * MIB);
    sink = mmap(start + MIB, 24 * MIB, PROT_NONE, MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED, -1, 0);
}

SITE void move_over_part(void)
{
    char *empty = MAP(24 * MIB, MAP_PRIVATE), *start = touch(MAP(32 * MIB, MAP_PRIVATE), 32 * MIB);
    sink = mremap(empty, 24 * MIB, 24 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, start);
}

SITE void shrink(void)
{
    sink = mremap(touch(MAP(32 * MIB, MAP_PRIVATE), 32 * MIB), 32 * MIB, 8 * MIB, 0);
}

SITE void exit_quickly(void)
{
    at_quick_exit(map_shared);
    quick_exit(0);
}

SITE void forbid_dumps(void)
{
    usleep(300000);
    prctl(PR_SET_DUMPABLE, 0);
    sink = touch(MAP(8 * MIB, MAP_PRIVATE), 8 * MIB);
}

SITE void fill_in_fork(void)
{
    char *start = MAP(20 * MIB, MAP_SHARED);
    if (fork() == 0)
        _exit(!touch(start, 20 * MIB));
    wait(NULL);
}

SITE void become_daemon(void)
{
    if (fork())
        _exit(0);
    usleep(500000);
}

SITE void run_jobs(void)
{
    for (int i = 0; i < 4; i++) {
        if (fork() == 0)
            _exit(!touch(malloc(20 * MIB), 20 * MIB));
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
#define WAY(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(leak),
                WAY(map_sparsely),
                WAY(map_and_move),
                WAY(map_shared),
                WAY(map_briefly),
                WAY(fragment),
                WAY(hide),
                WAY(run_jobs),
                WAY(leak_slowly),
                WAY(move_break),
                WAY(give_back),
                WAY(unmap_part),
                WAY(map_over_part),
                WAY(move_over_part),
                WAY(shrink),
                WAY(exit_quickly),
                WAY(forbid_dumps),
                WAY(fill_in_fork),
                WAY(become_daemon),
                WAY(hide_briefly),
                WAY(write_file_briefly),
                WAY(hide_huge_briefly),
                WAY(hide_beside_file),
                WAY(hide_in_fork)};
    for (int i = 1; i < argc; i++)
        for (size_t way = 0; way < sizeof ways / sizeof *ways; way++)
            if (strcmp(argv[i], ways[way].name) == 0)
                ways[way].run();

    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", 8) == 0)
            printf("resident %ld\n", strtol(line + 8, NULL, 10) * 1024);
    return 0;
}
