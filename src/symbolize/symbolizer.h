/* Names addresses, as frames of a profile. Not thread-safe. */
#ifndef WICK_SYMBOLIZE_SYMBOLIZER_H
#define WICK_SYMBOLIZE_SYMBOLIZER_H

#include "profile/profile.h"
#include "util/safe_open.h"

#include <sys/types.h>

struct symbolizer;
struct binary;
struct jit_symbols;

/* The frames at one address, outermost first: a function, then what was inlined into it.
 * There is at least one. They last until the next call into the symbolizer. */
struct frame_span {
    const frame_id *frames;
    uint32_t count;
};

/* The symbolizer keeps copies of what it needs from this, descriptors included. */
struct binary_source {
    const char *path;        /* as the process saw it, or "[vdso]" for the worker's own vDSO */
    const char *build_id;    /* lower-case hexadecimal, or "" */
    int fd;                  /* of the file, which may be deleted; -1 if it could not be opened */
    int root_fd;             /* the process's "/", in which debug files are sought too; or -1 */
    struct credentials user; /* the process's, with which they are opened */
    ino_t inode;             /* the original's, if fd is a copy */
};

struct symbolizer *symbolizer_new(struct profile *profile);
void symbolizer_free(struct symbolizer *symbolizer);

/* No other in this process has had the same. */
uint32_t symbolizer_number(const struct symbolizer *symbolizer);

/* For a run too short to be worth the time that inflating the system's debug files takes. Those
 * not yet read then give names, but no lines or inlined frames. Other DWARF is read as ever. */
void symbolizer_hurry(struct symbolizer *symbolizer);

/* Never fails: a binary that cannot be read has nameless frames. Each call makes a new binary,
 * which reads nothing until it is first used, and lasts until it is released or the symbolizer is
 * freed. */
struct binary *symbolizer_add_binary(struct symbolizer *symbolizer,
                                     const struct binary_source *source);

/* The same for a file that a saved profile names, opened with our own rights. */
struct binary *symbolizer_open_binary(struct symbolizer *symbolizer, const char *path,
                                      const char *build_id);

void binary_release(struct binary *binary);

/* elf_address is a run-time address less the load bias, and for a caller lies inside the call
 * instruction. Each distinct address is resolved once. */
struct frame_span binary_frames(struct binary *binary, uint64_t elf_address);

/* Fails if the file cannot be read, or loads nothing from there. */
bool binary_address_of_offset(struct binary *binary, uint64_t file_offset, uint64_t *elf_address);

struct machine_code {
    uint64_t elf_address;
    uint8_t *bytes; /* for the caller to free; NULL if the file is missing, or another build */
    size_t size;
    uint16_t machine; /* as in an ELF header */
};

/* Of the function around the address. */
struct machine_code binary_code(struct binary *binary, uint64_t elf_address);

/* The process that started a program, whose forks have its code. own_pid is 0 for none. */
struct fork_origin {
    pid_t own_pid;
    int64_t start_unix_ns;
};

/* A process that may describe its generated code in perf map and jitdump files. */
struct jit_source {
    pid_t pid;               /* as the worker sees it */
    pid_t own_pid;           /* as it sees itself, which names the files */
    struct credentials user; /* files with another owner are ignored */
    int root_fd;             /* borrowed until jit_symbols_free; or -1 */
    const char *program;
    int64_t start_unix_ns; /* a file last written before this is an earlier process's */
    struct fork_origin origin;
};

struct jit_symbols *jit_symbols_new(struct symbolizer *symbolizer, const struct jit_source *source);

/* Names code outside every binary. time_ns is the sample's, on CLOCK_MONOTONIC. */
frame_id jit_symbols_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns);

/* Says that the process has loaded this file, which may tell its runtime. */
void jit_symbols_add_module(struct jit_symbols *symbols, const char *path);

/* Leaves a note in the profile if the process had nameless frames that a flag would name. Call it
 * after adding the process's last sample: it renames what a jitdump file described late. */
void jit_symbols_free(struct jit_symbols *symbols);

#endif
