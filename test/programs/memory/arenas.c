/* Frees blocks of jemalloc's by ending their arenas, in each way. Only those of spared() remain. */
#include <stdio.h>
#include <stdlib.h>

#define SITE __attribute__((noipa)) static
#define IN(arena) (((int)(arena) + 1) << 20)
enum { SIZE = 4 << 20 };

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t size);
int mallctlnametomib(const char *name, size_t *parts, size_t *count);
int mallctlbymib(const size_t *parts, size_t count, void *old, size_t *old_size, void *new,
                 size_t size);

static void *volatile last_block;

static void check(int is_done)
{
    if (!is_done)
        abort();
}

static unsigned new_arena(void)
{
    unsigned arena;
    check(!mallctl("arenas.create", &arena, &(size_t){sizeof arena}, NULL, 0));
    return arena;
}

static void tell(unsigned arena, const char *verb)
{
    char name[32];
    snprintf(name, sizeof name, "arena.%u.%s", arena, verb);
    check(!mallctl(name, NULL, NULL, NULL, 0));
}

SITE void destroyed(unsigned arena)
{
    check(mallocx(SIZE, IN(arena)) != NULL);
    tell(arena, "destroy");
}

SITE void reset(unsigned arena)
{
    size_t parts[3], count = 3;
    check(mallocx(SIZE, IN(arena)) && !mallctlnametomib("arena.0.reset", parts, &count));
    parts[1] = arena;
    check(!mallctlbymib(parts, count, NULL, NULL, NULL, 0));
}

SITE void chosen_by_thread(unsigned arena)
{
    unsigned usual = arena;
    check(!mallctl("thread.arena", &usual, &(size_t){sizeof usual}, &usual, sizeof usual));
    last_block = malloc(SIZE);
    check(last_block && !mallctl("thread.arena", NULL, NULL, &usual, sizeof usual));
    tell(arena, "destroy");
}

SITE void resized(unsigned arena)
{
    void *block = rallocx(mallocx(8, IN(arena)), 2 * SIZE, IN(arena));
    check(xallocx(block, SIZE, 0, 0) == SIZE);
    tell(arena, "destroy");
}

SITE void spared(unsigned arena)
{
    last_block = malloc(SIZE);
    check(mallocx(SIZE, IN(arena)) && last_block);
    tell(arena, "purge");
}

int main(void)
{
    spared(new_arena());
    destroyed(new_arena());
    reset(new_arena());
    chosen_by_thread(new_arena());
    resized(new_arena());
    return 0;
}
