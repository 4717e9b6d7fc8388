/* What the code and the memory of a .NET process tell beyond the names in its map. */
#ifndef WICK_SYMBOLIZE_DOTNET_METHODS_H
#define WICK_SYMBOLIZE_DOTNET_METHODS_H

#include "symbolize/dotnet/frame_rule.h"
#include "symbolize/jit/code_map.h"
#include "util/proc.h"

enum code_owner {
    CODE_OF_NOBODY,   /* the address is in no executable mapping */
    CODE_OF_FILE,     /* an assembly or a native binary */
    CODE_OF_RUNTIME,  /* its compiler or its stubs */
    CODE_OF_STRANGER, /* another generator of code, such as a script engine */
};

struct executable_range {
    uint64_t start, end;
    enum code_owner owner;
};

struct dotnet_methods {
    pid_t pid;
    struct table rules;
    VECTOR(struct executable_range) ranges; /* by address */
    bool maps_code_twice;   /* as the runtime does by default, which makes none of it anonymous */
    bool has_read_mappings; /* since they were last forgotten */
};

/* Whether a mapping is of the kind that the runtime makes for code and types: no file backs it. */
bool dotnet_is_runtime_memory(const struct mapping *mapping);

void dotnet_methods_init(struct dotnet_methods *methods, pid_t pid);
void dotnet_methods_free(struct dotnet_methods *methods);

/* The code is read from the jitdump file if that has it, and otherwise from the process. Returns
 * false if it cannot be read. */
bool dotnet_methods_frame_rule(struct dotnet_methods *methods, int jitdump_fd,
                               const struct code_piece *method, uint64_t address,
                               bool was_interrupted, struct frame_rule *rule);

enum code_owner dotnet_methods_owner(struct dotnet_methods *methods, uint64_t address);

/* Whether it is in any executable memory, or the mappings are not known. */
bool dotnet_methods_may_be_code(struct dotnet_methods *methods, uint64_t address);

/* Lets the next address that is in no known mapping have them read again. */
void dotnet_methods_forget_mappings(struct dotnet_methods *methods);

#endif
