#include "export/shared/quantity.h"

#include "common/macros.h"

#include <inttypes.h>
#include <stdio.h>

struct quantity quantity_of_time(int64_t ns)
{
    struct quantity quantity;
    if (ns >= NS_PER_S)
        snprintf(quantity.text, sizeof quantity.text, "%.3f s", (double)ns / NS_PER_S);
    else if (ns >= NS_PER_MS || ns == 0)
        snprintf(quantity.text, sizeof quantity.text, "%.1f ms", (double)ns / NS_PER_MS);
    else
        snprintf(quantity.text, sizeof quantity.text, "%.4g us", (double)ns / NS_PER_US);
    return quantity;
}

struct quantity quantity_of_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t step = 0;
    for (; bytes >= 999.95 && step < COUNT_OF(units) - 1; step++)
        bytes /= 1000;
    struct quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, step ? "%#.4g %s" : "%.4g %s", bytes,
             units[step]);
    return quantity;
}

struct quantity quantity_of(const struct metric *metric, int64_t value)
{
    if (metric->unit == UNIT_NANOSECONDS)
        return quantity_of_time(value);
    if (metric->unit == UNIT_BYTES)
        return quantity_of_bytes((double)value);
    struct quantity quantity;
    int64_t divisor = metric->unit == UNIT_SAMPLES ? metric->interval : 1;
    if (value % divisor == 0)
        snprintf(quantity.text, sizeof quantity.text, "%" PRId64, value / divisor);
    else
        snprintf(quantity.text, sizeof quantity.text, "%.15g", quantity_number(metric, value));
    return quantity;
}

int quantity_column_width(const struct metric *metric, int64_t total)
{
    return MAX(strlen("1000.0 ms"), strlen(quantity_of(metric, total).text));
}

struct quantity quantity_share(int64_t part, int64_t whole)
{
    struct quantity quantity;
    double percent = whole ? 100.0 * part / whole : 0;
    snprintf(quantity.text, sizeof quantity.text, "%.1f%%",
             part < whole ? MIN(percent, 99.9) : percent);
    return quantity;
}

const char *quantity_unit(const struct metric *metric)
{
    return metric->unit == UNIT_NANOSECONDS ? "nanoseconds"
           : metric->unit == UNIT_BYTES     ? "bytes"
           : metric->unit == UNIT_EVENTS    ? "events"
                                            : "samples";
}

double quantity_number(const struct metric *metric, int64_t value)
{
    return metric->unit == UNIT_SAMPLES ? (double)value / metric->interval : (double)value;
}
