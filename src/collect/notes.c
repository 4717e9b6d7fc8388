#include "collect/notes.h"

#include "common/macros.h"
#include "profile/profile.h"

enum { MAX_NAMED_SURVIVORS = 5 };

void note_missing(struct process_table *table, int64_t before_ns, bool adopts)
{
    char *missing = launches_list_missing(&table->launches, before_ns);
    if (missing)
        aggregator_add_note(
            table->aggregator,
            "Not sampled: %s. A program cannot load libwick.so if it is statically linked, setuid "
            "or for another CPU, or was started with a cleared environment; nor join while "
            "traced, from another network namespace, a strict sandbox or under a tiny ulimit -f "
            "or -n. %s",
            missing,
            adopts ? "Sampling from outside takes some milliseconds to start."
                   : "With these options, nothing is sampled from outside.");
    free(missing);
}

void note_survivors(const struct process_table *table)
{
    char *list = NULL;
    for (size_t i = 0; i < MIN(table->rows.count, MAX_NAMED_SURVIVORS); i++) {
        const struct process *process = table->rows.items[i];
        char *longer =
            xasprintf("%s%s%s (%u)", list ?: "", list ? ", " : "", process->program, process->pid);
        free(list);
        list = longer;
    }
    if (list)
        aggregator_add_note(table->aggregator,
                            NOTE_SURVIVORS ", and no longer sampled: %s%s. --duration follows "
                                           "processes that outlive the command.",
                            list, table->rows.count > MAX_NAMED_SURVIVORS ? " and more" : "");
    free(list);
}
