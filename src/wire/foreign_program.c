#include "wire/foreign_program.h"

#include "raw_syscall.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* As far as the kernel reads and follows. Paths are kept short, since the stack may be small. */
enum { HEAD_BYTES = 256, MAX_INTERPRETERS = 4, PATH_BYTES = 512 };

union head {
    Elf64_Ehdr elf;
    char text[HEAD_BYTES + 1];
};

/* Returns false if there is no such program. */
static bool read_head(int directory, const char *path, union head *head, system_caller *call)
{
    struct stat status = {0};
    if (call(SYS_newfstatat, directory, (long)path, (long)&status, AT_EMPTY_PATH, 0, 0) < 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & 0111))
        return false;
    long fd =
        *path ? call(SYS_openat, directory, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0) : directory;
    memset(head, 0, sizeof *head);
    call(SYS_pread64, fd, (long)head, HEAD_BYTES, 0, 0, 0);
    if (*path && fd >= 0)
        call(SYS_close, fd, 0, 0, 0, 0, 0);
    return true;
}

static bool search_for_head(const char *name, const char *folders, union head *head,
                            system_caller *call)
{
    char path[PATH_BYTES];
    for (size_t length;; folders += length + 1) {
        length = strcspn(folders, ":");
        if (length + strlen(name) + 2 <= sizeof path) {
            strcpy(stpcpy(mempcpy(path, folders, length), length ? "/" : ""), name);
            if (read_head(AT_FDCWD, path, head, call))
                return true;
        }
        if (!folders[length])
            return false;
    }
}

/* Returns false unless the program, or its interpreter, is an ELF file. */
static bool read_elf_head(const struct program *program, const char *search_path, union head *head,
                          system_caller *call)
{
    bool is_found = program->is_searched && !strchr(program->path, '/')
                        ? search_for_head(program->path, search_path ?: "/bin:/usr/bin", head, call)
                        : read_head(program->directory, program->path, head, call);
    for (int i = 0; is_found && i < MAX_INTERPRETERS && memcmp(head->text, "#!", 2) == 0; i++) {
        char *interpreter = head->text + 2 + strspn(head->text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        is_found = read_head(AT_FDCWD, interpreter, head, call);
    }
    return is_found && memcmp(head->elf.e_ident, ELFMAG, SELFMAG) == 0;
}

static bool is_foreign(const union head *head)
{
    return head->elf.e_ident[EI_CLASS] != ELFCLASS64 || head->elf.e_machine != ELF_MACHINE;
}

bool program_is_foreign(const struct program *program, const char *search_path, system_caller *call)
{
    union head head;
    return read_elf_head(program, search_path, &head, call) && is_foreign(&head);
}

/* ELF has the loader's entry come before that of any segment to load. */
bool program_is_static(const struct program *program, const char *search_path, system_caller *call)
{
    union head head;
    if (!read_elf_head(program, search_path, &head, call) || is_foreign(&head))
        return false;
    Elf64_Phdr entry = {0};
    for (uint64_t at = head.elf.e_phoff;
         at <= HEAD_BYTES - sizeof entry && entry.p_type != PT_INTERP && entry.p_type != PT_LOAD;
         at += sizeof entry)
        memcpy(&entry, head.text + at, sizeof entry);
    return entry.p_type == PT_LOAD;
}
