/* The summary and the top functions in Markdown, sized for a comment on a pull request. */
#include "export/export.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "export/shared/summary.h"
#include "profile/function_table.h"
#include "util/text.h"

enum { DEFAULT_ROWS = 50 };

static void write_line(FILE *out, const char *prefix, char *text)
{
    if (*text) {
        fputs(prefix, out);
        text_put_markdown(out, text);
        fputs("\n\n", out);
    }
    free(text);
}

static void write_row(FILE *out, const struct metric *metric, const struct function_row *row,
                      int64_t total, bool is_own_view)
{
    fprintf(out, "| %s | %s | %s | %s | ", quantity_share(row->self, total).text,
            quantity_of(metric, row->self).text, quantity_share(row->total, total).text,
            quantity_of(metric, row->total).text);
    text_put_markdown(out, row->name);
    fputs(" | ", out);
    text_put_markdown(out, row->module);
    fputs(is_own_view ? " | " : "", out);
    if (row->mostly_in) {
        text_put_markdown(out, row->mostly_in);
        fprintf(out, " %s", quantity_share(row->mostly_in_value, row->self).text);
    }
    fputs(" |\n", out);
}

int markdown_write(FILE *out, const struct profile *profile, const struct export_options *options,
                   struct error *error)
{
    const struct metric *metric = first_metric(profile);
    write_line(out, "### Profile of ", summary_title(profile));
    write_line(out, "Total: ", summary_totals(profile, metric));
    for (size_t i = 0; i < profile->notes.count; i++)
        write_line(out, "Note: ", text_printable(profile_string(profile, profile->notes.items[i])));

    struct function_table table = function_table_of(profile, metric, options->by_total);
    size_t count = MIN(table.rows.count, options->rows ? options->rows : DEFAULT_ROWS);
    bool is_own_view = false;
    vector_each (row, &table.rows)
        is_own_view |= row->mostly_in != NULL;
    fprintf(out,
            "| Self %% | Self | Total %% | Total | Function | Module |%s\n|-:|-:|-:|-:|-|-|%s\n",
            is_own_view ? " Mostly in |" : "", is_own_view ? "-|" : "");
    for (size_t i = 0; i < count; i++)
        write_row(out, metric, &table.rows.items[i], table.total, is_own_view);
    if (count < table.rows.count)
        fprintf(out, "\nand %zu more\n", table.rows.count - count);
    function_table_free(&table);
    return 0;
}
