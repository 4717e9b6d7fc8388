#include "attach/stopped_process.h"

#include "common/macros.h"
#include "remote_call.h"
#include "util/proc.h"
#include "util/safe_open.h"

#include <fnmatch.h>
#include <libiberty/libiberty.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MAX_STEPS = 100000 };

static int find_file(Dwfl_Module *module, void **target, const char *name, Dwarf_Addr base,
                     char **path, Elf **elf)
{
    struct stat status;
    int fd = name[0] == '/' && *target
                 ? open_regular_file(((const struct target *)*target)->root_fd, name, 0, &status)
                 : -1;
    /* libdw reads the vDSO, and a file that an upgrade has deleted, from memory. */
    if (fd < 0 && (name[0] != '/' || strstr(name, " (deleted)")))
        return dwfl_linux_proc_find_elf(module, target, name, base, path, elf);
    return fd;
}

static int find_no_debug_file(Dwfl_Module *module, void **target, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    return -1;
}

static int set_target(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr base,
                      void *target)
{
    *slot = target;
    return DWARF_CB_OK;
}

Dwfl *process_open(const struct target *target)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_file,
                                             .find_debuginfo = find_no_debug_file};
    Dwfl *process = dwfl_begin(&callbacks);
    if (process && dwfl_linux_proc_report(process, target->pid) == 0 &&
        dwfl_report_end(process, NULL, NULL) == 0 &&
        dwfl_getmodules(process, set_target, (void *)target, 0) == 0 &&
        dwfl_linux_proc_attach(process, target->pid, true) == 0)
        return process;
    dwfl_end(process);
    return NULL;
}

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static const char *name_of(Dwfl_Module *module)
{
    return lbasename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
}

/* The C library, the loader, or an allocator. */
static bool has_locks(Dwfl_Module *module)
{
    static const char *const names[] = {"libc.so*", "libc-*",  "libpthread*", "libdl[.-]*",
                                        "ld-*",     "*alloc*", "libwick*",    NULL};
    return matches_any(name_of(module), names);
}

struct search {
    const char *name;
    uint64_t address;
};

static int search_module(Dwfl_Module *module, void **target, const char *path, Dwarf_Addr base,
                         void *argument)
{
    struct search *search = argument;
    size_t length = strlen(search->name);
    for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_shndx != SHN_UNDEF && GELF_ST_BIND(symbol.st_info) != STB_LOCAL &&
            strncmp(name, search->name, length) == 0 && (!name[length] || name[length] == '@')) {
            search->address = address;
            return DWARF_CB_ABORT;
        }
    }
    return DWARF_CB_OK;
}

uint64_t process_symbol(Dwfl *process, const char *name)
{
    struct search search = {name, 0};
    dwfl_getmodules(process, search_module, &search, 0);
    return search.address;
}

/* A stack is safe if the only code with locks on it is at its root, which started the thread, or is
 * a wait that the program called. That excludes signal handlers, constructors and callbacks. */
struct inspection {
    Dwfl *process;
    Dwfl_Module *interpreter;
    int steps;
    bool in_leaf_run;    /* all frames so far have locks */
    const char *entered; /* the outermost function of that run */
    bool passed_locks;   /* in a later frame */
    bool is_interpreted, is_nested;
};

static int inspect_frame(Dwfl_Frame *frame, void *argument)
{
    struct inspection *stack = argument;
    Dwarf_Addr pc;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &pc, &was_interrupted) || ++stack->steps > MAX_STEPS)
        return DWARF_CB_ABORT;
    pc -= !was_interrupted;
    Dwfl_Module *module = dwfl_addrmodule(stack->process, pc);
    stack->is_nested |= was_interrupted && stack->steps > 1;

    if (module && has_locks(module)) {
        const char *function = dwfl_module_addrname(module, pc);
        if (stack->in_leaf_run)
            stack->entered = function ? function : name_of(module);
        else
            stack->passed_locks = true;
        return DWARF_CB_OK;
    }
    stack->in_leaf_run = false;
    const char *function = stack->passed_locks && module ? dwfl_module_addrname(module, pc) : NULL;
    bool is_entry_point = function && strcmp(function, "_start") == 0;
    if (!module || module == stack->interpreter) { /* outside all modules is the JIT's code */
        stack->is_nested |= stack->passed_locks && !is_entry_point;
        stack->is_interpreted = true;
    }
    return module ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Such a wait may be in a function without a name. The C library's own locks use another operation.
 */
static bool awaits_event(pid_t tid)
{
    struct user_regs_struct registers;
    uint32_t code = 0;
    uint64_t operation;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}) <
        0)
        return false;
    proc_read_memory(tid, traced_pc(&registers), &code, sizeof code);
    return traced_interrupted_call(&registers, code, &operation) == SYS_futex &&
           ((int)operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

bool process_thread_may_load(Dwfl *process, uint64_t in_interpreter, pid_t tid, struct error *error)
{
    static const char *const waits[] = {
        "*poll",       "*poll_chk", "*select",     "*epoll_*wait*", "*pthread_cond_*wait*",
        "*nanosleep*", "read",      "__read",      "__libc_read",   "*read_chk",
        "*recv*",      "*accept",   "*accept4",    "*wait4",        "*waitpid",
        "*waitid",     "write",     "__write",     "__libc_write",  "*connect",
        "*flock",      "*pause",    "*sigsuspend", "*sigwait*",     NULL};
    struct inspection stack = {process, dwfl_addrmodule(process, in_interpreter),
                               .in_leaf_run = true};
    dwfl_getthread_frames(process, tid, inspect_frame, &stack);
    if (stack.is_nested)
        fail(error, "it is loading a library, or in a callback or signal handler");
    else if (stack.entered && !matches_any(stack.entered, waits) && !awaits_event(tid))
        fail(error, "it is in %s, which may hold a lock", stack.entered);
    else if (!stack.is_interpreted)
        fail(error, "its main thread is not in the interpreter");
    else
        return true;
    return false;
}
