/* The generated code of one process, as its perf map and jitdump files describe it. */
#ifndef WICK_SYMBOLIZE_JIT_CODE_H
#define WICK_SYMBOLIZE_JIT_CODE_H

#include "common/frame_kinds.h"
#include "symbolize/dotnet/frame_rule.h"
#include "symbolize/names/names.h"
#include "symbolize/protocol.h"

/* Takes over root_fd, the process's "/", which may be -1. */
struct jit_code *jit_code_new(const struct jit_opening *process, int root_fd);
void jit_code_free(struct jit_code *code);

/* Gives the path of the jitdump file that the process has mapped. */
void jit_code_use_jitdump(struct jit_code *code, const char *path);

/* Reads what the files have gained, unless they were last read after time_ns. Times are on
 * CLOCK_MONOTONIC. */
void jit_code_update(struct jit_code *code, int64_t time_ns, struct activity *activity);

/* Leaves the name empty for code that no file describes. */
enum function_kind jit_code_name(struct jit_code *code, uint64_t address, int64_t time_ns,
                                 struct readable_name *name);

/* Why the runtime has not described all its code, as a clause; or NULL. */
const char *jit_code_obstacle(const struct jit_code *code);

/* These two are for a process whose state has JIT_HAS_FRAME_RULES. For a caller, the address lies
 * inside its call instruction. */
bool jit_code_is_method(const struct jit_code *code, uint64_t address, int64_t time_ns);
bool jit_code_frame_rule(struct jit_code *code, uint64_t address, int64_t time_ns,
                         bool was_interrupted, struct frame_rule *rule);

/* Whether something other than .NET generated the code, in a .NET process. */
bool jit_code_is_strangers(struct jit_code *code, uint64_t address);

/* Returns false for an address that is known to be outside the process's executable memory. */
bool jit_code_may_be_code(struct jit_code *code, uint64_t address);

/* Returns the flags of enum jit_state. */
uint8_t jit_code_state(const struct jit_code *code);

/* Frees the names of code that was replaced so long ago that no more samples can come from it. */
void jit_code_forget_replaced(struct jit_code *code);

#endif
