#include "export/text_table.h"

#include "common/macros.h"
#include "export/quantity.h"
#include "export/summary.h"

void text_table_print(FILE *out, const struct profile *profile, const struct function_table *table,
                      size_t limit)
{
    size_t count = MIN(limit, table->rows.count);
    int width = quantity_column_width(profile, table->total);
    fprintf(out, "%7s %*s  %7s %*s  %s\n", "self%", width, "self", "total%", width, "total",
            "function");
    for (const struct function_row *row = table->rows.items; count-- > 0; row++) {
        fprintf(out, "%7s %*s  %7s %*s  %s", quantity_share(row->self, table->total).text, width,
                quantity_of(profile, row->self).text, quantity_share(row->total, table->total).text,
                width, quantity_of(profile, row->total).text, row->name);
        bool name_has_module = strncmp(row->name, row->module, strlen(row->module)) == 0 &&
                               row->name[strlen(row->module)] == '+';
        if (*row->module && !name_has_module)
            fprintf(out, "  (%s)", row->module);
        fputc('\n', out);
    }
}

void export_top_functions(FILE *out, const struct profile *profile, int limit)
{
    struct function_table table = function_table_of(profile);
    size_t count = 0;
    while (count < MIN((size_t)limit, table.rows.count) && table.rows.items[count].self)
        count++;
    if (count)
        text_table_print(out, profile, &table, count);
    function_table_free(&table);
}

struct function_table table_for_export(const struct profile *profile,
                                       const struct export_options *options)
{
    struct function_table table = function_table_of(profile);
    if (options->by_total)
        function_table_sort_by_total(&table);
    return table;
}

int text_table_write(FILE *out, const struct profile *profile, const struct export_options *options,
                     struct error *error)
{
    summary_print(out, profile);
    struct function_table table = table_for_export(profile, options);
    size_t limit = options->rows ? options->rows : SIZE_MAX;
    fputc('\n', out);
    text_table_print(out, profile, &table, limit);
    if (table.rows.count > limit)
        fprintf(out, "and %zu more\n", table.rows.count - limit);
    function_table_free(&table);
    return 0;
}
