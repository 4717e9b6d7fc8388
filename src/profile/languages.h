/* The table of languages, whose rows are in common/languages.def. Code that treats languages
 * differently asks a row, and names no language. */
#ifndef WICK_PROFILE_LANGUAGES_H
#define WICK_PROFILE_LANGUAGES_H

#include "common/frame_kinds.h"
#include "wire/thread_activity.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A list that ends with NULL, or NULL for an empty one. A pattern matches a text that contains it.
 * A ^ before it ties it to the text's start, and a $ after it to the end. */
typedef const char *const *pattern_list;

enum gc_phase { GC_WHOLE, GC_SCAVENGING, GC_MARKING, GC_SWEEPING, GC_COMPACTING, GC_PHASE_COUNT };

/* Only name is required, and for a row with a kind also key and color. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by topic */
struct language {
    const char *name;        /* for legends and notes */
    enum function_kind kind; /* of its frames; FUNCTION_NATIVE if they have none of their own */
    const char *key;         /* the kind's name in JSON and in `--by kind` */
    uint32_t color;
    uint32_t interpreted_color;  /* if its interpreted frames should stand out from compiled ones */
    const char *otlp_frame_type; /* OpenTelemetry's profile.frame.type */

    /* Recognition. */
    const char *runtime_name;         /* if it is not the language's */
    const char *const *runtime_files; /* globs for the base names of its program and library */
    pattern_list runtime_symbols;     /* its entries, for a program that has it linked in */
    /* A process that exports this symbol has its agent loaded by `wick attach`. A runtime that
     * needs more than that registers an injector; see attach/injector.h. */
    const char *attach_symbol;
    /* The symbol of a function that reads TracerPid, but heeds only a tracer with a debugger's
     * name. A program that has it may be traced; see trace/hazards.h. */
    const char *harmless_tracer_check;
    bool describes_own_code; /* its frames are named from its perf map, and it has no agent */
    /* A variable that a command gets unless it has it, since its runtime reads it only at start. */
    const char *setting_name, *setting_value;
    /* What a user is told to pass, so that generated code gets names without an agent. */
    const char *perf_map_switch;
    /* For a compiler that leaves out debug information by default: a function below which the
     * program's code runs, and what to tell a user whose code there has none. */
    pattern_list thread_entries;
    const char *debug_switch;

    /* Code that is not the program's own. These are for native frames of any process: */
    pattern_list platform_modules; /* base names */
    pattern_list platform_symbols;
    pattern_list platform_sources;
    /* "/FOLDER/PACKAGE/", in the path of one of the platform_symbols. Wherever FOLDER is installed,
     * all its source is the standard library's. */
    const char *standard_package;
    /* These are for frames of the row's kind: */
    pattern_list platform_functions;
    pattern_list platform_files; /* of the runtime and its standard library */
    pattern_list command_files;  /* of those, what a program on the command line is called */
    pattern_list library_functions;
    pattern_list forwarders; /* generated, with the name of a class of any owner */
    /* Of installed packages. It also holds for the modules and source files of native frames. */
    pattern_list library_files;
    /* With this list, each source file counts as a library, since scripts have many functions of
     * one name. A file whose base name is in the list goes by its folder. */
    pattern_list package_main_files;

    /* A template is compiled to code that has the template's file name, but lines of its own. Such
     * code is in template_files, or is one of template_functions in a file whose ending is not in
     * source_files. A file with no ending is a script. */
    pattern_list template_files, template_functions, source_files;

    /* Names that several functions of one file may have, such as lambdas. "" matches all. */
    pattern_list told_apart_by_line;

    /* Functions that tell why a thread sleeps, where the system call does not. */
    pattern_list waits[ACTIVITY_COUNT];
    pattern_list awaits_gil; /* those of them that wait for Python's global lock */
    /* Functions, files or modules that make locks of semaphores, and files that make queues of
     * those locks. A wait in the former is for a lock, unless the latter called them. */
    pattern_list semaphore_locks, semaphore_queues;
    /* Functions between a sleep and the program's own code, which tell whether its thread is idle.
     * A wait on a socket is for a peer's answer unless one of the first is there, and any other
     * wait is for work unless one of the second is, which may also name its file. */
    pattern_list listens, awaits_result;
    /* A thread that waits on a socket or pipe in one of these has work that it cannot hand on. */
    pattern_list sends;
    /* Functions that call the program's own code for one request, or for one job of a thread pool.
     * For threads they may also name its file. No thread or task in a request is idle. A job may be
     * a loop that takes work from a queue, so only its sleep on a timer holds something up. */
    pattern_list serves_request, runs_task;
    bool any_function_is_task; /* so a job without the program's code is still the program's */
    /* Functions or files in which a server waits for a connection, a job or its own end. A thread
     * there is idle, unless it has called another library function or the program's code. */
    pattern_list idles_server;
    pattern_list awaits_end;  /* as idles_server, but they wait through one of awaits_result */
    pattern_list schedulers;  /* of tasks that are on no thread while they wait */
    pattern_list shows_loop;  /* signs of an event loop, besides runs_loop */
    bool agent_lists_tasks;   /* its outside_agent has send_tasks */
    const char *unseen_tasks; /* a note for event=await, if the runtime has some that it misses */
    bool waits_in_any_call;   /* they count also when the call is no futex */
    /* Where its runtime sleeps on a futex for none of those, it awaits its global lock. */
    bool other_waits_are_locks;
    bool rotates_threads;   /* its global lock passes between busy threads every few ticks */
    bool runs_inside_locks; /* a lock's function calls its code, so outer frames tell nothing */
    /* Its main thread runs signal handlers during a wait for a lock, and they may raise. */
    bool handlers_end_waits;
    pattern_list limits_time;  /* functions whose callees get an exception if they take too long */
    pattern_list retakes_lock; /* waits on a condition whose lock the agent can find */

    /* For stalls. Functions that run an event loop, which has stopped if a stack lacks them: */
    pattern_list runs_loop;
    /* Functions in which a thread serves no loop, since it exits or waits for work: */
    pattern_list outside_loops;
    /* Its stacks leave out the loop, so they are in it unless they start in one of these files, or
     * in the loop's last turn in one of these functions: */
    pattern_list main_script_files, exit_handlers;
    pattern_list module_loaders; /* files; a young loop that is in them is starting up */

    /* In the stacks of suspended tasks: functions that only pass on a wait, and those that show a
     * task to be idle. */
    pattern_list parks_tasks, idles_tasks;
    pattern_list awaits_work;   /* as idles_tasks, but not within a request */
    pattern_list awaits_thread; /* a task there is not idle, even without the program's code */

    /* Functions that wait for something other than a lock. A profile of the language's own tools
     * that has them may name its values as a profile of locks does. */
    pattern_list other_blocking;

    /* Native functions that only pass on an allocation or a wait. Their caller is its site. */
    pattern_list plumbing;
    bool runtime_is_plumbing; /* so is all of runtime_files, under a frame of the language */
    bool has_unseen_heap;     /* its objects come from no allocator, and no agent counts them */
    bool has_unseen_locks;    /* its locks are not the C library's, and no agent times them */

    /* Native functions that start the runtime's own work, which an agent cannot tell. Those in
     * runtime_files, whose callees keep their names and take the work's kind: */
    pattern_list collector_entries, compiler_entries;
    /* And those that start with the namespace, whose callees give way to the phase's name: */
    const char *collector_namespace;
    pattern_list collector_phases[GC_PHASE_COUNT];
};

extern const struct language languages[];
extern const size_t language_count;

#define languages_each(row) \
    for (const struct language *(row) = languages; (row) < languages + language_count; (row)++)

const struct language *language_of_kind(enum function_kind kind);

/* The language whose runtime is the program or library at this path, or NULL. */
const struct language *language_of_runtime_file(const char *path);

/* Whether wick has an agent that shows frames of the language itself. */
static inline bool language_has_agent(const struct language *language)
{
    return language->kind != FUNCTION_NATIVE && language->runtime_files &&
           !language->describes_own_code;
}

/* "<string>" for "<3fa2c190>/<string>", the path of code from a string. NULL for any other path. */
const char *made_up_file_name(const char *path);

bool patterns_match(pattern_list patterns, const char *text);

/* Whether the text matches that list of any language. */
#define any_language_matches(field, text) \
    any_language_matches_at(offsetof(struct language, field), text)
bool any_language_matches_at(size_t offset, const char *text);

#endif
