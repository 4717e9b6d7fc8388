/* Prints its pid, and sleeps in a function that generated code has called. The argument is the
 * number of generated frames. With a second, the function's frame has no fixed size. For x86-64. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile size_t room_bytes = 512;

__attribute__((noinline)) static void nap(void)
{
    pause();
    __asm__ volatile("");
}

__attribute__((noinline)) static void nap_with_room(void)
{
    char *room = memset(alloca(room_bytes), 0, room_bytes);
    pause();
    __asm__ volatile("" : : "r"(room));
}

/* A return address that an earlier call left in the padding of that room could pass for its own. */
__attribute__((noinline)) static void wipe_stack(void)
{
    char below[4096] = {0};
    __asm__ volatile("" : : "r"(below) : "memory");
}

int main(int argc, char **argv)
{
    /* 0: push %rbp; mov %rsp, %rbp; dec %esi; jz 1f; call 0b; pop %rbp; ret
     * 1: call *%rdi; pop %rbp; ret */
    static const char call[] =
        "\x55\x48\x89\xe5\xff\xce\x74\x07\xe8\xf3\xff\xff\xff\x5d\xc3\xff\xd7\x5d\xc3";
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    void (*generated)(void (*)(void), int) = memcpy(page + 64, call, sizeof call);
    printf("%d\n", getpid());
    fflush(stdout);
    wipe_stack();
    generated(argc > 2 ? nap_with_room : nap, atoi(argv[1]));
    return 0;
}
