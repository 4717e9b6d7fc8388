/* A Ruby extension that holds the loader's lock until its input closes. */
#include <unistd.h>

void Init_slow_constructor(void);

void Init_slow_constructor(void)
{
}

__attribute__((constructor)) static void wait_for_input(void)
{
    char byte;
    if (write(STDOUT_FILENO, "loading\n", 8) > 0)
        while (read(STDIN_FILENO, &byte, 1) > 0)
            continue;
}
