/* Prints its pid, and sleeps above a linked list whose nodes look like generated code's frames. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct node {
    struct node *next;
    void *data;
};

__attribute__((noinline)) static void nap(int count)
{
    struct node *nodes = alloca(count * sizeof *nodes);
    for (int i = 0; i < count; i++)
        nodes[i] = (struct node){i + 1 < count ? &nodes[i + 1] : NULL, malloc(32)};
    __asm__ volatile("" : : "r"(nodes) : "memory");
    pause();
    for (int i = 0; i < count; i++)
        free(nodes[i].data);
}

int main(int argc, char **argv)
{
    printf("%d\n", getpid());
    fflush(stdout);
    nap(argc > 1 ? atoi(argv[1]) : 1);
    return 0;
}
