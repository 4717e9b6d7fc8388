#include "warnings.h"

#include "export/formats/html/source.h"
#include "util/text.h"

void warn_of_unmatched(const char *option, const char *pattern)
{
    char *text = xasprintf("--%s '%s' matches no function, library or file", option, pattern);
    text_report("", text);
    free(text);
}

void warn_of_unmatched_filters(const struct profile *profile, const struct filter *filter)
{
    filter_list_unmatched(profile, filter, warn_of_unmatched);
}

void warn_of_missing_source(const struct profile *profile, const struct export_options *options)
{
    const char *obstacle =
        options->source ? html_source_obstacle(profile, options->source_directory) : NULL;
    if (obstacle)
        text_report("--source added nothing: ", obstacle);
}
