/* What goes into the tree, and what comes out of it. */
#ifndef WICK_COLLECT_TREE_EVENTS_H
#define WICK_COLLECT_TREE_EVENTS_H

#include "collect/tree/process.h"
#include "util/vector.h"

/* A comment that begins with names lists the fields that the event uses. Every event that adds no
 * row and names no other subject is about its `process`. */
enum process_event_kind {
    /* These add a row, unless the process has one. */
    ON_COMMAND_STARTED, /* pid, text, has_perf: the worker has started the root */
    ON_ATTACHED,        /* pid, text, found: the process is older than the recording */
    ON_FOUND,           /* pid, found: in /proc, with `process` as its nearest ancestor or NULL */
    ON_FORK,            /* pid: perf events tell of a child of `process` */
    ON_HELLO,           /* pid, text, hello: the library has joined */

    ON_PARENT_FOUND, /* parent */
    ON_ENDED,
    ON_DRAINED, /* every source has let go of the process, so its row is removed */

    /* Time. */
    ON_CLOCK,          /* ns: its CPU time, or -1 if the process is gone */
    ON_CHILDREN_CLOCK, /* ns: the CPU time of the children that it has waited for */
    ON_RING_CLOCKS,    /* ring */
    ON_COUNTED,        /* ns: a sample of a counted event, which has no clock but its samples */
    ON_LOSS,           /* ns: the weight of samples that were dropped */
    ON_TOTAL,          /* ns: the kernel's count for the root and all that it waited for */

    /* Programs. */
    ON_LAUNCH,         /* pid, text, launch: `process`, if known, is starting a program */
    ON_EXEC_ANNOUNCED, /* text: by its library, before the call */
    ON_EXEC_FAILED,    /* text, is_guest: the program that goes on */
    ON_EXEC_RECORDED,  /* text: by perf events */
    ON_RENAMED,        /* text: /proc shows a new name, which hints at an exec that nobody told */
    ON_NAME_READ,      /* text: a better name for the same program */
    ON_GUEST,          /* text, in_pause: one of its threads has started in an ancestor's ring */
    ON_CHILD_LISTED,   /* /proc lists it under a parent that announces no launches */
    ON_LAUNCH_FOUND,   /* pid, examined: `process` is NULL if there is none */

    /* Methods. */
    ON_OUTSIDE_PROBED,    /* permissions; `process`, if any, waits for them */
    ON_PERF_TICKS_DENIED, /* text: why no host can have perf events */
    ON_HAZARDS,           /* hazards */
    ON_PERF_GAPS,         /* gaps */
    ON_SIGURG_USE,        /* uses_sigurg */
    ON_RUNTIME,           /* runtime: the result of a search */
    ON_ARMING,            /* perf events are about to be put on its threads */
    ON_PERF_SAMPLE,       /* from a process whose record of its fork was lost */
    ON_STARTED,           /* method */
    ON_REFUSED,           /* method, text: why; or NULL if the process has ended */
    ON_TRACING_ENDED,     /* text, tracing: the name is that of the new program, after an exec */
    ON_DEBUGGER,          /* a process of the tree is about to trace it */
    ON_TICKS_STOPPED,     /* the host was told to stop, for a debugger */

    /* From the collector's loop. Only the first has a process. */
    ON_RECORDING_BEGAN, /* for one that was attached to */
    ON_REPORTS_DUE,
    ON_LAUNCHES_DUE,
    ON_LOOK_DUE,  /* for what no record tells: children, runtimes, and gaps in perf's samples */
    ON_SETTLING,  /* ns: the launches before this time that are unanswered count as missing */
    ON_FINISHING, /* no method starts any more */
};

enum tracing_end {
    TRACING_SAW_EXEC,
    TRACING_SAW_STOP,
    TRACING_OVER_BUDGET,
    TRACING_LOST_TIMERS,
    TRACING_DONE
};

struct process_event {
    enum process_event_kind kind;
    const struct process *process;
    pid_t pid;
    const char *text; /* a program's name, unless the kind says otherwise */
    int64_t time_ns;  /* on CLOCK_MONOTONIC */
    union {
        int64_t ns;
        bool has_perf, is_guest, in_pause, uses_sigurg;
        unsigned hazards;
        enum method method;
        const struct permissions *permissions;
        struct {
            pid_t own_pid;
            bool is_named;
            int64_t children_ns;
        } found;
        struct {
            pid_t own_pid, parent_pid;
            uint32_t flags; /* enum hello_flag */
            int64_t cpu_ns, children_ns;
        } hello;
        struct {
            const struct process *ancestor; /* the nearest in the table, or NULL */
            bool is_live;                   /* the process itself */
        } parent;
        struct {
            int64_t left_at_ns, children_ns, lost_ns, own_cpu_ns;
            int64_t pause_clock; /* see wire/ring.h */
        } ring;
        struct {
            bool has_failed, in_pause, may_be_sandboxed;
        } launch;
        struct {
            bool has_program; /* false in the middle of an exec */
            bool can_preload, has_made_exec;
        } examined;
        struct {
            int64_t kernel_ns, missed_ns;
            bool is_restless;
        } gaps;
        struct {
            enum agent_route route;
            bool is_optional;
        } runtime;
        struct {
            enum method method;
            enum tracing_end end;
        } tracing;
    };
};

/* The events after an arrow are the answer that the tree expects. */
enum action_kind {
    /* These keep the books, and must be done before the next sample or event is passed on. */
    ACTION_REPORT,      /* gives the report to the accountant */
    ACTION_EXPLAIN,     /* adds the notes for the process's choice */
    ACTION_WATCH_END,   /* -> ON_ENDED, at any later time */
    ACTION_FIND_PARENT, /* -> ON_PARENT_FOUND */

    /* These may wait until the source that reported the event has been drained. */
    ACTION_FIND_LAUNCH,   /* -> ON_LAUNCH_FOUND */
    ACTION_LIST_CHILDREN, /* -> ON_CHILD_LISTED for each */
    ACTION_PROBE_OUTSIDE, /* -> ON_OUTSIDE_PROBED; perf events are opened unless the method traces
                           */
    ACTION_CHECK_HAZARDS, /* -> ON_HAZARDS */
    ACTION_MEASURE_GAPS,  /* -> ON_PERF_GAPS */
    ACTION_FIND_RUNTIME,  /* -> ON_RUNTIME, at any later time */
    ACTION_INJECT_AGENT,  /* -> ON_STARTED or ON_REFUSED, at any later time */
    ACTION_START_PERF,    /* -> ON_ARMING, and then ON_STARTED or ON_REFUSED */
    ACTION_START_TRACING, /* -> ON_STARTED or ON_REFUSED */
    ACTION_STOP_PERF,
    ACTION_STOP_TRACING, /* -> ON_TRACING_ENDED */
};

struct action {
    enum action_kind kind;
    const struct process *process;
    union {
        struct process_report report;
        enum method method; /* a start is void if the process's choice is another by then */
        struct {
            pid_t pid;
            bool may_be_sandboxed;
        } launch;
    };
};
typedef VECTOR(struct action) action_list;

#endif
