#include "export/shared/stall_summary.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "profile/names.h"
#include "profile/thread_states.h"
#include "util/text.h"

#include <inttypes.h>

enum { MAX_ROWS = 10 };

char *stall_describe(const struct profile *profile, const struct stall *stall)
{
    string_id file = profile_function(profile, stall->function)->file;
    char *text = name_of_function(profile, NULL, stall->function), part[64];
    snprintf(part, sizeof part, ":%u)", stall->line);
    if (file)
        text = reconcat(text, text, " (", lbasename(profile_string(profile, file)),
                        stall->line ? part : ")", NULL);
    if (stall->function_ns < stall->length_ns / 10 * 9)
        text = reconcat(text, text, " for ",
                        quantity_share(stall->function_ns, stall->length_ns).text, NULL);
    if (stall->gil_ns > stall->length_ns / 2)
        text = reconcat(text, text, ", waiting for the GIL", NULL);
    else if (stall->state < ACTIVITY_COUNT)
        text = reconcat(text, text, ", ", thread_state_names[stall->state], NULL);
    snprintf(part, sizeof part, "; %" PRId64 " stalls in all", stall->count);
    text = reconcat(text, text, stall->count > 1 ? part : "",
                    stall->is_unended ? "; had not ended" : "", NULL);
    char *printable = text_printable(text);
    free(text);
    return printable;
}

static bool are_of_one_thread(const struct profile *profile, const stall_list *stalls)
{
    vector_each (stall, stalls)
        if (profile_origin(profile, stall->origin)->tid !=
            profile_origin(profile, stalls->items[0].origin)->tid)
            return false;
    return true;
}

static void print_row(FILE *out, const struct profile *profile, const struct stall *stall,
                      bool names_thread)
{
    const struct origin *origin = profile_origin(profile, stall->origin);
    char *text = stall_describe(profile, stall);
    fprintf(out, "%10s  at %8.3f s  in %s", quantity_of_time(stall->length_ns).text,
            (double)stall->time_ns / NS_PER_S, text);
    free(text);
    if (names_thread) {
        char *name = name_of_string(profile, origin->thread_name ?: origin->program);
        fprintf(out, "  [%s %u]", name, origin->tid);
        free(name);
    }
    fputc('\n', out);
}

/* A function that stalls often must not push the others off the list. */
static void choose_rows(const stall_list *stalls, bool *is_chosen)
{
    size_t count = 0;
    function_id functions[MAX_ROWS];
    for (size_t i = 0; i < stalls->count && count < MAX_ROWS; i++) {
        size_t known = 0;
        while (known < count && functions[known] != stalls->items[i].function)
            known++;
        is_chosen[i] = known == count;
        if (is_chosen[i])
            functions[count++] = stalls->items[i].function;
    }
    for (size_t i = 0; i < stalls->count && count < MAX_ROWS; i++) {
        count += !is_chosen[i];
        is_chosen[i] = true;
    }
}

bool stall_summary_print(FILE *out, const struct profile *profile)
{
    stall_list stalls = stall_list_of(profile);
    if (!stalls.count)
        return false;
    int64_t count = 0;
    vector_each (stall, &stalls)
        count += stall->count;
    double above_ns = profile_figure(profile, FIGURE_STALL_ABOVE, 0);
    fprintf(out, "%" PRId64 " stall%s", count, count == 1 ? "" : "s");
    if (above_ns)
        fprintf(out, " of more than %g ms", above_ns / NS_PER_MS);
    fputs(stalls.count > MAX_ROWS ? ". The worst, with each function's longest:\n" : ":\n", out);
    bool names_threads = !are_of_one_thread(profile, &stalls);
    bool *is_chosen = XCNEWVEC(bool, stalls.count);
    choose_rows(&stalls, is_chosen);
    for (size_t i = 0; i < stalls.count; i++)
        if (is_chosen[i])
            print_row(out, profile, &stalls.items[i], names_threads);
    free(is_chosen);
    vector_free(&stalls);
    return true;
}
