/* Names addresses as frames of a profile, and unwinds copied stacks. Not thread-safe.
 *
 * The files are parsed in symbolizer processes, one for each set of rights, which are started when
 * needed. If one crashes, loops or is killed, another takes its place, and at worst some frames
 * have no names, which a note in the profile says.
 *
 * Answers are cached, but one that is missing costs two context switches. So a caller with many
 * addresses first requests them all, and then calls symbolizer_flush. */
#ifndef WICK_SYMBOLIZE_SYMBOLIZER_H
#define WICK_SYMBOLIZE_SYMBOLIZER_H

#include "profile/profile.h"
#include "symbolize/rights.h"

#include <sys/types.h>

struct symbolizer;
struct symbol_file;
struct jit_symbols;
struct stack_copy;

/* The CPU time after which one query counts as a loop. Large files are allowed more. */
extern int64_t symbolizer_patience_ns;

struct symbolizer *symbolizer_new(struct profile *profile);

/* Ends its processes, and frees the files that are left. */
void symbolizer_free(struct symbolizer *symbolizer);

/* Starts the process for these rights now, so that it is ready by the first query. */
void symbolizer_prepare(struct symbolizer *symbolizer, const struct rights *rights);

/* Counts the live profiled processes with these rights; change is 1 or -1. Another user's
 * symbolizer process is ended soon after the last of them. */
void symbolizer_count_process(struct symbolizer *symbolizer, const struct rights *rights,
                              int change);

/* For a run too short to be worth the time that inflating the system's debug files takes. Those
 * not yet read then give names, but no lines or inlined frames. Other DWARF is read as ever. */
void symbolizer_hurry(struct symbolizer *symbolizer);

/* Waits for the answers to all requests, and until the files that were released are closed. */
void symbolizer_flush(struct symbolizer *symbolizer);

/* Forgets the frames of the old profile, and adds them to this one from now on. What has been read
 * from the files stays. Call jit_symbols_end_period first. */
void symbolizer_use_profile(struct symbolizer *symbolizer, struct profile *profile);

struct file_source {
    const char *path;     /* as the process saw it, or "[vdso]" for the worker's own vDSO */
    const char *build_id; /* lower-case hexadecimal, or "" */
    int fd;               /* borrowed until it is returned or the file is released; or -1 */
    int root_fd;          /* the process's "/", in which debug files are sought too; or -1 */
    ino_t inode;          /* the original's, if fd is a copy */
    const struct rights *rights;
};

/* Never fails: a file that cannot be read has nameless frames. Nothing is read until it is used. */
struct symbol_file *symbolizer_add_file(struct symbolizer *symbolizer,
                                        const struct file_source *source);

/* The same for a file that a saved profile names, which is opened with our own rights. */
struct symbol_file *symbolizer_open_file(struct symbolizer *symbolizer, const char *path,
                                         const char *build_id);

/* The same file for a process with other rights and another "/". */
struct symbol_file *symbol_file_for_rights(const struct symbol_file *file,
                                           const struct rights *rights, int root_fd);
bool symbol_file_has_rights(const struct symbol_file *file, const struct rights *rights);

/* Has the symbolizer process map the file now, so that the caller can close its descriptor. If that
 * process must be replaced, the next one looks for the file by its path. */
void symbol_file_return_fd(struct symbol_file *file);

void symbol_file_release(struct symbol_file *file);

/* The frames at one address, outermost first: a function, then what was inlined into it.
 * There is at least one. They last until the next call into the symbolizer. */
struct frame_span {
    const frame_id *frames;
    uint32_t count;
};

/* elf_address is a run-time address less the load bias, and for a caller lies inside the call
 * instruction. */
void symbol_file_request(struct symbol_file *file, uint64_t elf_address);
struct frame_span symbol_file_frames(struct symbol_file *file, uint64_t elf_address);

/* Whether a file of this path has nameless frames in the profile because it could not be read. */
bool symbolizer_failed_to_read(const struct symbolizer *symbolizer, const char *path);

/* Fails if the file cannot be read, or loads nothing from there. */
bool symbol_file_address_of_offset(struct symbol_file *file, uint64_t file_offset,
                                   uint64_t *elf_address);

/* Whether the file has unwind rules that its process cannot use: .debug_frame, Go's table, or an
 * .eh_frame without its index. */
bool symbol_file_has_offline_rules(struct symbol_file *file);

struct machine_code {
    uint64_t elf_address;
    uint8_t *bytes; /* for the caller to free; NULL if the file is missing, or another build */
    size_t size;
    uint16_t machine; /* as in an ELF header */
};

/* Of the function around the address. */
struct machine_code symbol_file_code(struct symbol_file *file, uint64_t elf_address);

struct file_mapping {
    uint64_t start, end, bias;
    struct symbol_file *file;
};

/* A process's binaries, all added with its rights. Of two that overlap, the first counts. */
typedef VECTOR(struct file_mapping) address_space;

/* This, and what it points to, must stay as it is from the request until symbolizer_flush. */
struct unwinding {
    const struct stack_copy *copy;
    const address_space *space;
    struct jit_symbols *jit; /* the process's, if the stack may have generated code; or NULL */
    int64_t time_ns;
    bool uses_libunwind;
    uint32_t capacity; /* the most addresses to find; at least 1 */

    /* Run-time addresses, leaf first and starting with the copy's own pc, for the caller to free.
     * A caller's is its return address less one, unless a signal interrupted it. NULL if the
     * symbolizer gave no answer. */
    uint64_t *addresses;
    uint32_t count;
    bool reached_root;
};

void symbolizer_request_unwinding(struct symbolizer *symbolizer, const struct rights *rights,
                                  struct unwinding *unwinding);

/* The process that started a program, whose forks have its code. own_pid is 0 for none. */
struct fork_origin {
    pid_t own_pid;
    int64_t start_unix_ns;
};

/* A process that may describe its generated code in perf map and jitdump files. */
struct jit_source {
    pid_t pid;     /* as the worker sees it */
    pid_t own_pid; /* as it sees itself, which names the files */
    uid_t owner;   /* files of any other user are ignored */
    int root_fd;   /* borrowed until jit_symbols_free; or -1 */
    const char *program;
    int64_t start_unix_ns; /* a file last written before this is an earlier process's */
    struct fork_origin origin;
};

struct jit_symbols *jit_symbols_new(struct symbolizer *symbolizer, const struct jit_source *source,
                                    const struct rights *rights);

/* The name of generated code that no file describes. */
#define UNKNOWN_CODE "[unknown]"

/* Both are for code outside every binary. time_ns is the sample's, on CLOCK_MONOTONIC. */
void jit_symbols_request(struct jit_symbols *symbols, uint64_t address, int64_t time_ns);
frame_id jit_symbols_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns);

bool jit_symbols_has_answered(const struct jit_symbols *symbols);

/* Whether the last answer said that the symbolizer can unwind this process's generated code. */
bool jit_symbols_has_frame_rules(const struct jit_symbols *symbols);

/* Says that the process has loaded this file, which may tell its runtime. */
void jit_symbols_add_module(struct jit_symbols *symbols, const char *path);

/* Call either once the process's samples are in the profile. Both rename what a jitdump file
 * described late, and leave a note if there were nameless frames that a flag would name. */
void jit_symbols_end_period(struct jit_symbols *symbols);
void jit_symbols_free(struct jit_symbols *symbols);

/* Of a function of a script; see client/script_symbols.h. */
enum script_readiness {
    SCRIPT_FUNCTION_UNKNOWN,
    SCRIPT_TEXT_AWAITED,
    SCRIPT_TEXT_OVERDUE, /* it has a name for now, and may get a better one */
    SCRIPT_FUNCTION_READY,
};

#endif
