#include "export/shared/text_table.h"

#include "common/macros.h"
#include "export/shared/quantity.h"

void text_table_print_rows(FILE *out, const struct metric *metric,
                           const struct function_table *table, size_t limit)
{
    size_t count = MIN(limit, table->rows.count);
    int width = quantity_column_width(metric, table->total);
    fprintf(out, "%7s %*s  %7s %*s  %s\n", "self%", width, "self", "total%", width, "total",
            table->heading ?: "function");
    for (const struct function_row *row = table->rows.items; count-- > 0; row++) {
        fprintf(out, "%7s %*s  %7s %*s  %s", quantity_share(row->self, table->total).text, width,
                quantity_of(metric, row->self).text, quantity_share(row->total, table->total).text,
                width, quantity_of(metric, row->total).text, row->name);
        bool name_has_module = strncmp(row->name, row->module, strlen(row->module)) == 0 &&
                               row->name[strlen(row->module)] == '+';
        if (*row->module && !name_has_module)
            fprintf(out, "  (%s)", row->module);
        fputc('\n', out);
    }
}

void text_table_print(FILE *out, const struct metric *metric, const struct function_table *table,
                      size_t limit)
{
    text_table_print_rows(out, metric, table, limit);
    if (table->rows.count > limit)
        fprintf(out, "and %zu more\n", table->rows.count - limit);
}
