/* The notes that say how a tree's programs were sampled, and which of them the profile lacks. */
#ifndef WICK_COLLECT_NOTES_H
#define WICK_COLLECT_NOTES_H

#include "aggregate/feed.h"
#include "collect/tree/tree.h"

/* Not every such loop can be found and marked, so no profile by timers may seem free of them. */
#define TIMER_CAUTION " Timers can misjudge loops paced by the clock."

struct notes {
    struct aggregator *aggregator;
    bool is_attached;
    /* A long recording may meet any number of programs, so the notes about them are capped. */
    struct string_table programs;
    size_t about_agents;
};

/* Tells of the shortfall in the policy's choice for the process, with the policy's own reason. */
void notes_explain(struct notes *notes, const struct sampling_options *sampling,
                   const struct process *process);

/* Names the programs that were started, and have been sampled neither from within nor without. */
void notes_name_missing(const struct notes *notes, const struct tree *tree);

/* Tells of an orphan that may descend from the tree, or may not. */
void notes_name_stray(struct notes *notes, const char *program);

/* Under alloc or live, tells of Go's own profile if a running program without the library is Go's.
 * The command, which may be NULL, is known by its path even if it ends at once. */
void notes_look_for_go(const struct notes *notes, const struct tree *tree, const char *command);

/* The programs that are still running, with their pids, as text to free; or NULL if none is.
 * The list names only the first few of *count. */
char *notes_list_survivors(const struct tree *tree, size_t *count);

/* For the first sample by traced timers. Until then, the process may yet be denied its timers. */
void notes_confirm_tracing(struct notes *notes, const struct process *process);

#endif
