#include "attach/stopped_process.h"

#include "common/macros.h"
#include "util/proc.h"
#include "util/safe_open.h"
#include "util/table.h"

#include <fnmatch.h>
#include <libiberty/libiberty.h>
#include <linux/futex.h>
#include <string.h>

enum { MAX_STEPS = 100000 };

static int find_file(Dwfl_Module *module, void **target, const char *name, Dwarf_Addr base,
                     char **path, Elf **elf)
{
    struct stat status;
    if (!*target)
        return -1;
    int fd = name[0] == '/'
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

struct loaded_files {
    const struct target *target;
    struct table path_hashes;
};

static void note_if_loaded(void *path_hashes, const struct mapping *mapping)
{
    if (mapping_shows_module(mapping))
        table_intern(path_hashes, &(uint64_t){hash_bytes(mapping->path, strlen(mapping->path))});
}

/* libdw takes every mapped file for a module. Those of data get no target, and are never read. */
static int set_target(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr base,
                      void *argument)
{
    const struct loaded_files *files = argument;
    if (name[0] != '/' ||
        table_find(&files->path_hashes, &(uint64_t){hash_bytes(name, strlen(name))}))
        *slot = (void *)files->target;
    return DWARF_CB_OK;
}

static bool set_targets(Dwfl *process, const struct target *target)
{
    struct loaded_files files = {target, TABLE_OF(uint64_t)};
    proc_each_mapping(target->pid, note_if_loaded, &files.path_hashes);
    bool is_done = dwfl_getmodules(process, set_target, &files, 0) == 0;
    table_clear(&files.path_hashes);
    return is_done;
}

static pid_t list_no_threads(Dwfl *process, void *visit, void **thread)
{
    return 0;
}

static bool get_thread(Dwfl *process, pid_t tid, void *visit, void **thread)
{
    *thread = visit;
    return true;
}

static bool read_word(Dwfl *process, Dwarf_Addr address, Dwarf_Word *word, void *visit)
{
    pid_t tid = ((const struct visit *)visit)->tracee.tid;
    return proc_read_memory(tid, address, word, sizeof *word) == sizeof *word;
}

static bool give_registers(Dwfl_Thread *thread, void *visit)
{
    struct registers registers;
    cpu_unwind_registers(&((const struct visit *)visit)->state, &registers);
    dwfl_thread_state_register_pc(thread, registers.value[REGISTER_PC]);
    return dwfl_thread_state_registers(thread, 0, REGISTER_PC, registers.value);
}

Dwfl *process_open(const struct target *target, const struct visit *visit)
{
    static const Dwfl_Thread_Callbacks threads = {list_no_threads, get_thread, read_word,
                                                  .set_initial_registers = give_registers};
    static const Dwfl_Callbacks callbacks = {.find_elf = find_file,
                                             .find_debuginfo = find_no_debug_file};
    Dwfl *process = dwfl_begin(&callbacks);
    if (process && dwfl_linux_proc_report(process, target->pid) == 0 &&
        dwfl_report_end(process, NULL, NULL) == 0 && set_targets(process, target) &&
        (!visit || dwfl_attach_state(process, NULL, target->pid, &threads, (void *)visit)))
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

struct search {
    const char *name;
    bool wants_import;
    uint64_t address;
    Dwfl_Module *module;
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
        if (name && (symbol.st_shndx == SHN_UNDEF) == search->wants_import &&
            GELF_ST_BIND(symbol.st_info) != STB_LOCAL && strncmp(name, search->name, length) == 0 &&
            (!name[length] || name[length] == '@')) {
            search->address = address;
            search->module = module;
            return DWARF_CB_ABORT;
        }
    }
    return DWARF_CB_OK;
}

uint64_t process_symbol(Dwfl *process, const char *name)
{
    struct search search = {.name = name};
    dwfl_getmodules(process, search_module, &search, 0);
    return search.address;
}

Dwfl_Module *process_module_of(Dwfl *process, const char *symbol)
{
    struct search search = {.name = symbol};
    dwfl_getmodules(process, search_module, &search, 0);
    return search.module;
}

bool process_imports(Dwfl *process, const char *name)
{
    struct search search = {.name = name, .wants_import = true};
    dwfl_getmodules(process, search_module, &search, 0);
    return search.module;
}

static bool defines(Dwfl_Module *module, const char *name)
{
    return search_module(module, NULL, NULL, 0, &(struct search){.name = name}) == DWARF_CB_ABORT;
}

/* Whether it is the C library, the loader, or defines what those call while they load a library. */
static bool has_locks(struct stack_judge *judge, Dwfl_Module *module)
{
    static const char *const names[] = {"libc.so*", "libc-*",  "libpthread*", "libdl[.-]*",
                                        "ld-*",     "*alloc*", "libwick*",    NULL};
    vector_each (known, &judge->modules)
        if (known->module == module)
            return known->has_locks;
    bool answer = matches_any(name_of(module), names) || defines(module, "malloc") ||
                  defines(module, "free") || defines(module, "mmap");
    vector_push(&judge->modules, {module, answer});
    return answer;
}

/* NULL for generated code. A JIT may keep that in shared memory, which looks like a deleted file.
 */
static Dwfl_Module *module_at(Dwfl *process, Dwarf_Addr pc)
{
    Dwfl_Module *module = dwfl_addrmodule(process, pc);
    bool is_shared_memory = module && strstr(name_of(module), " (deleted)") &&
                            !dwfl_module_getelf(module, &(Dwarf_Addr){0});
    return is_shared_memory ? NULL : module;
}

/* A stripped program has no name for _start. */
static bool is_in_entry_point(Dwfl_Module *module, Dwarf_Addr pc)
{
    enum { ENTRY_POINT_BYTES = 128 };
    Dwarf_Addr bias;
    GElf_Ehdr header;
    return gelf_getehdr(dwfl_module_getelf(module, &bias), &header) &&
           pc - bias - header.e_entry < ENTRY_POINT_BYTES;
}

/* A stack is safe if the only code with locks on it is at its root, which started the thread, or is
 * a wait that the program called. That excludes signal handlers, constructors and callbacks. */
struct inspection {
    struct stack_judge *judge;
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
    Dwfl_Module *module = module_at(stack->judge->process, pc);
    stack->is_nested |= was_interrupted && stack->steps > 1;

    if (module && module != stack->judge->interpreter && has_locks(stack->judge, module)) {
        const char *function = dwfl_module_addrname(module, pc);
        if (stack->in_leaf_run)
            stack->entered = function ? function : name_of(module);
        else
            stack->passed_locks = true;
        return DWARF_CB_OK;
    }
    stack->in_leaf_run = false;
    /* Code outside all modules is the JIT's. */
    if (!module || !stack->judge->interpreter || module == stack->judge->interpreter) {
        stack->is_nested |= stack->passed_locks && !(module && is_in_entry_point(module, pc));
        stack->is_interpreted = true;
    }
    return module ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* A wait on a condition may be in a function without a name. The C library's own locks use another
 * operation. */
static bool awaits_event(const struct visit *visit)
{
    const struct system_call *call = &visit->sleep.call;
    return call->number == SYS_futex &&
           ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
           visit->sleep.sp == cpu_sp(&visit->state);
}

bool process_thread_may_load(struct stack_judge *judge, const struct visit *visit,
                             struct error *error)
{
    static const char *const waits[] = {
        "*poll",   "*poll_chk", "*select",     "*epoll_*wait*", "*pthread_cond_*wait*",
        "*sleep*", "read",      "__read",      "__libc_read",   "*read_chk",
        "*recv*",  "*accept",   "*accept4",    "*wait4",        "*waitpid",
        "*waitid", "write",     "__write",     "__libc_write",  "*connect",
        "*flock",  "*pause",    "*sigsuspend", "*sigwait*",     NULL};
    struct inspection stack = {judge, .in_leaf_run = true};
    bool reached_root =
        0 == dwfl_getthread_frames(judge->process, visit->tracee.tid, inspect_frame, &stack);
    bool is_waiting_helper = visit->tracee.tid != visit->tracee.pid && awaits_event(visit);
    if (stack.is_nested)
        fail(error, "it is loading a library, or in a callback or signal handler");
    else if (stack.entered && !matches_any(stack.entered, waits) && !awaits_event(visit))
        fail(error, "it is in %s, which may hold a lock", stack.entered);
    else if (!judge->interpreter && !(stack.entered && stack.is_interpreted && reached_root))
        fail(error, "no thread waits in the C library, on a stack that can be read to its root");
    else if (!stack.is_interpreted && !(is_waiting_helper && reached_root))
        fail(error, "it is not in the interpreter");
    else if (!stack.entered && has_locks(judge, judge->interpreter))
        fail(error, "it has an allocator of its own, and is not waiting");
    else
        return true;
    return false;
}
