/* Holds a write lease on a file that it maps beside generated code, until its input ends. Any open
 * of that file kills it with SIGIO. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t page = getpagesize();
    int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    char *code = mmap(NULL, 3 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fd < 0 || code == MAP_FAILED || ftruncate(fd, 2 * (off_t)page) < 0 ||
        mmap(code, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED ||
        mmap(code + 2 * page, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             (off_t)page) == MAP_FAILED ||
        fcntl(fd, F_SETLEASE, F_WRLCK) < 0)
        return 1;
    puts("leased");
    fflush(stdout);
    return getchar() != EOF;
}
