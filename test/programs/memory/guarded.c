/* Programs that the hooks could kill. The argument names one. */
#include "../../hosts/seccomp.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

/* The library does not see the filter come, between a mapping and its end. */
static void forbid_mincore(void)
{
    void *start = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    installs_filters_unseen = 1;
    filter_calls((const long[]){SYS_mincore}, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    MUST(munmap(start, MIB) == 0);
}

static int find_imports(struct dl_phdr_info *program, size_t size, void *page)
{
    for (const Elf64_Phdr *at = program->dlpi_phdr; at < program->dlpi_phdr + program->dlpi_phnum;
         at++)
        if (at->p_type == PT_GNU_RELRO)
            *(uintptr_t *)page = (program->dlpi_addr + at->p_vaddr) & -(uintptr_t)getpagesize();
    return 1;
}

void *volatile sink;

/* Its imports are writable while the recording starts, as a module's are during its dlopen. */
__attribute__((noipa)) static void write_imports(const char *library)
{
    volatile char *page;
    dl_iterate_phdr(find_imports, &page);
    MUST(mprotect((void *)page, getpagesize(), PROT_READ | PROT_WRITE) == 0);
    int (*start)(const char *) = dlsym(dlopen(library, RTLD_NOW), "wick_start");
    MUST(start && start("event=live,output=a.pb.gz") == 0);
    *page = *page;
    sink = malloc(MIB);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "forbid_mincore") == 0)
        forbid_mincore();
    else
        write_imports(argv[2]);
    puts("ok");
    return 0;
}
