/* The summary, the notes and the table of functions, for a terminal or a .txt file. */
#include "export/export.h"

#include "export/shared/stall_summary.h"
#include "export/shared/summary.h"
#include "export/shared/task_summary.h"
#include "export/shared/text_table.h"
#include "export/shared/wall_summary.h"

int text_write(FILE *out, const struct profile *profile, const struct export_options *options,
               struct error *error)
{
    const struct metric *metric = first_metric(profile);
    size_t rows = options->rows ? options->rows : SIZE_MAX;
    summary_print(out, profile);
    fputc('\n', out);
    if (!options->heading && stall_summary_print(out, profile))
        fputc('\n', out);
    if (!options->heading && (wall_summary_print(out, profile, metric, !options->own) ||
                              task_summary_print(out, profile, metric, rows)))
        fputc('\n', out);
    struct function_table table = function_table_of(profile, metric, options->by_total);
    table.heading = options->heading;
    text_table_print(out, metric, &table, rows);
    function_table_free(&table);
    return 0;
}
