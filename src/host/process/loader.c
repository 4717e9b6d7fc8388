#include "host/process/loader.h"

#include "host/process/symbols.h"
#include "host/signal/unwind/modules.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#ifdef __GLIBC__
#pragma weak _r_debug
#endif

static int note_executable(struct dl_phdr_info *module, size_t size, void *unused)
{
    loader.executable_segments = module->dlpi_phdr;
    loader.executable_segment_count = module->dlpi_phnum;
    return 1;
}

void loader_describe(void)
{
    struct link_map *executable = NULL;
#ifdef __GLIBC__
    executable = &_r_debug ? _r_debug.r_map : NULL;
#endif
    if (!executable) /* under musl */
        dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &executable);
    loader.first_object = executable;
    loader.executable_name = getauxval(AT_BASE) ? NULL : (const char *)getauxval(AT_EXECFN);
    dl_iterate_phdr(note_executable, NULL);
    loader.vdso_address = getauxval(AT_SYSINFO_EHDR);
    loader.find_object = symbol_find("_dl_find_object");
    if (!loader.find_object)
        loader.find_object = find_object_in_link_map;
}

static int announce_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    struct loaded_module found;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD && module->dlpi_phdr[i].p_flags & PF_X)
            module_find(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr, &found);
    return 0;
}

void loader_announce_modules(bool are_permanent)
{
    loader.is_starting = are_permanent;
    dl_iterate_phdr(announce_module, NULL);
    loader.is_starting = false;
}

static int look_for_needs(struct dl_phdr_info *program, size_t size, void *stands_alone)
{
    for (int i = 0; i < program->dlpi_phnum; i++) {
        if (program->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(program->dlpi_addr + program->dlpi_phdr[i].p_vaddr);
        while (entry->d_tag != DT_NULL && entry->d_tag != DT_NEEDED)
            entry++;
        *(bool *)stands_alone = entry->d_tag == DT_NULL;
    }
    return 1;
}

bool loader_program_stands_alone(void)
{
    bool stands_alone = false;
    dl_iterate_phdr(look_for_needs, &stands_alone);
    return stands_alone;
}
