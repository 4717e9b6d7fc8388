#include "export/shared/text_table.h"

#include "common/macros.h"
#include "export/shared/quantity.h"

/* As in "libc.so.6+0x1234", "index (orders/views.py)" and "render (views.js:13)". */
static bool name_has_module(const struct function_row *row)
{
    size_t length = strlen(row->module);
    if (strncmp(row->name, row->module, length) == 0 && row->name[length] == '+')
        return true;
    const char *place = strrchr(row->name, '(');
    const char *file = place && place > row->name && place[-1] == ' ' ? lbasename(place + 1) : "";
    return strncmp(file, row->module, length) == 0 && (file[length] == ')' || file[length] == ':');
}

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
        if (*row->module && !name_has_module(row))
            fprintf(out, "  (%s)", row->module);
        if (row->mostly_in)
            fprintf(out, "  %s in %s", quantity_share(row->mostly_in_value, row->self).text,
                    row->mostly_in);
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
