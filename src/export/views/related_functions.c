#include "export/views/views.h"

#include "export/shared/text_table.h"

static void print_section(FILE *out, const char *heading, const struct metric *metric,
                          struct function_table *table, size_t limit)
{
    fprintf(out, "\n%s:%s\n", heading, table->rows.count ? "" : " none");
    if (table->rows.count)
        text_table_print(out, metric, table, limit);
    function_table_free(table);
}

void print_related_functions(FILE *out, const struct profile *profile, const struct metric *metric,
                             const bool *chosen, enum relation relation, size_t limit)
{
    struct function_table own = function_table_around(profile, metric, chosen, RELATION_ITSELF);
    print_section(out, own.rows.count == 1 ? "Function" : "Functions", metric, &own, limit);
    struct function_table related = function_table_around(profile, metric, chosen, relation);
    print_section(out,
                  relation == RELATION_CALLERS ? "Callers, each with its part of the above"
                                               : "Callees, in these calls alone",
                  metric, &related, limit);
}
