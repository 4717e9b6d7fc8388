/* Moves the code of the program that it is linked into onto anonymous memory, as for huge pages. */
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int move_code(struct dl_phdr_info *program, size_t unused, void *data)
{
    size_t page = getpagesize();
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        char *start = (char *)((program->dlpi_addr + segment->p_vaddr) / page * page);
        size_t size = (segment->p_vaddr % page + segment->p_memsz + page - 1) / page * page;
        void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC);
        if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
            _exit(1);
    }
    return 1;
}

__attribute__((constructor)) static void at_start(void)
{
    dl_iterate_phdr(move_code, NULL);
}
