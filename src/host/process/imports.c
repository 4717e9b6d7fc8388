#include "host/process/imports.h"

#include "common/bytes.h"
#include "common/macros.h"
#include "context.h"
#include "host/process/dynamic.h"
#include "host/signal/kernel.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const char *module_name;
    const void *beside;
    const struct redirect *redirects;
    size_t count;
};

/* Has the kernel write the word back as it is, which fails where a store would fault. */
static bool is_writable(void *word)
{
    return kernel_call(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                       FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

void imports_write_slot(const struct dl_phdr_info *module, void **slot, void *function)
{
    uintptr_t page_size = getpagesize();
    char *page = (char *)((uintptr_t)slot & -page_size);
    if (*slot == function)
        return;
    /* The loader protects only the pages that end inside the segment. Those must stay writable if
     * another thread's dlopen is still relocating them, or the program has made them so. */
    bool protected = find_segment(module, PT_GNU_RELRO, page + page_size - 1) && !is_writable(slot);
    if (protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0)
        return;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (protected)
        mprotect(page, page_size, PROT_READ);
}

static const char *needed_version(const struct dl_phdr_info *module, size_t index)
{
    const Elf64_Half *versions = dynamic_pointer(module, DT_VERSYM);
    const char *file = versions ? dynamic_pointer(module, DT_VERNEED) : NULL;
    for (size_t i = dynamic_value(module, DT_VERNEEDNUM); file && i > 0; i--) {
        const Elf64_Verneed *need = (const void *)file;
        const Elf64_Vernaux *version = (const void *)(file + need->vn_aux);
        for (size_t j = 0; j < need->vn_cnt; j++) {
            if (version->vna_other == (versions[index] & ~VERSION_IS_HIDDEN))
                return (const char *)dynamic_pointer(module, DT_STRTAB) + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
        file += need->vn_next;
    }
    return "";
}

static bool is_for_import(const struct redirect *redirect, const char *name,
                          const struct dl_phdr_info *module, size_t index)
{
    size_t length = strcspn(redirect->name, "@");
    return strncmp(name, redirect->name, length) == 0 && !name[length] &&
           (!redirect->name[length] ||
            strcmp(redirect->name + length + 1, needed_version(module, index)) == 0);
}

static void redirect_table(const struct dl_phdr_info *module, int64_t table_tag, int64_t size_tag,
                           const struct request *request)
{
    const Elf64_Rela *table = dynamic_pointer(module, table_tag);
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    size_t count = table && symbols && names ? dynamic_value(module, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if ((type != RELOCATION_JUMP_SLOT && type != RELOCATION_GLOBAL_DATA) ||
            symbol->st_shndx != SHN_UNDEF)
            continue;
        const struct redirect *redirect = request->redirects + request->count;
        while (redirect-- > request->redirects) {
            if (is_for_import(redirect, names + symbol->st_name, module, symbol - symbols)) {
                imports_write_slot(module, (void **)(module->dlpi_addr + table[i].r_offset),
                                   redirect->function);
                break;
            }
        }
    }
}

static int redirect_module(struct dl_phdr_info *module, size_t size, void *data)
{
    const struct request *request = data;
    if (request->beside        ? find_segment(module, PT_LOAD, request->beside) != NULL
        : request->module_name ? strstr(module->dlpi_name, request->module_name) != NULL
                               : !find_segment(module, PT_LOAD, (void *)redirect_module)) {
        redirect_table(module, DT_JMPREL, DT_PLTRELSZ, request);
        redirect_table(module, DT_RELA, DT_RELASZ, request);
    }
    return 0;
}

void imports_redirect(const char *module_name, const struct redirect *redirects, size_t count)
{
    dl_iterate_phdr(redirect_module, &(struct request){module_name, NULL, redirects, count});
}

void imports_redirect_beside(const void *address, const struct redirect *redirects, size_t count)
{
    dl_iterate_phdr(redirect_module, &(struct request){NULL, address, redirects, count});
}
