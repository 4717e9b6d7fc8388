/* Finds what the runtime of a Go program knows of its goroutines. It needs no symbols: the
 * runtime's variables are recognised by what they hold. */
#ifndef WICK_COLLECT_SOURCES_GOROUTINES_GO_RUNTIME_H
#define WICK_COLLECT_SOURCES_GOROUTINES_GO_RUNTIME_H

#include "collect/sources/remote/remote.h"

#include <elf.h>

enum { OLDEST_GO = 18, NEWEST_GO = 26 }; /* minor versions */

/* Offsets in the runtime's struct g, the first ones being the same in every version. */
enum { G_STACK_LOW = 0, G_STACK_HIGH = 8, G_THREAD = 48, G_SP = 56, G_PC = 64, G_SELF = 72 };
enum { G_BYTES = 368, ID_FROM_STATUS = 8, REASON_FROM_STATUS = 32 };
enum {
    SYSCALL_SP_FROM_FRAME_POINTER = 8,
    SYSCALL_PC_FROM_FRAME_POINTER = 16,
    SYSCALL_FP_FROM_FRAME_POINTER = 24, /* from Go 1.23 */
};
struct go_layout {
    int frame_pointer, status;
    int labels; /* 0 if it is not known */
    bool labels_are_map;
};

struct go_string {
    uint64_t address, length;
};

struct go_slice {
    uint64_t address, length, capacity;
};

enum { GO_REASON_COUNT = 256, GO_REASON_BYTES = 48 };

struct go_runtime {
    pid_t pid;
    int version;    /* the minor one */
    bool is_32_bit; /* then none of the offsets hold */
    struct go_layout layout;

    /* The code of the program or library: */
    uint32_t module_id;
    uint64_t text_start, text_end, bias;

    Elf64_Shdr data, bss;
    uint64_t list_address, reasons_address; /* 0 until they are found */
    char reasons[GO_REASON_COUNT][GO_REASON_BYTES];
};

/* Fails unless Go built the remote's executable or one of its libraries. It reads only files. */
bool go_runtime_open(struct go_runtime *runtime, const struct remote *remote);

/* Fails while the runtime has not started, or if the process cannot be read. */
bool go_runtime_find_variables(struct go_runtime *runtime);

/* Of pointers to all goroutines, dead ones too. The list only grows. Its length is 0 on failure. */
struct go_slice go_runtime_list(const struct go_runtime *runtime);

/* Why a goroutine waits, in the words of the runtime's own tracebacks; or "". */
const char *go_runtime_reason(struct go_runtime *runtime, uint8_t number);

bool go_read(const struct go_runtime *runtime, uint64_t address, void *bytes, size_t size);

/* As much as fits, and a NUL. */
bool go_read_string(const struct go_runtime *runtime, struct go_string string, char *text,
                    size_t room);

#endif
