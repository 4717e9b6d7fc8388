#include "compare/statistics.h"

#include "util/memory.h"

#include <math.h>
#include <stdbool.h>

/* With fewer, pairing costs more degrees of freedom than the drift that it cancels is worth. */
enum { FEWEST_PAIRS = 6 };

struct trimmed {
    double mean;
    double variance; /* of that mean */
    int freedom;
};

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double *sorted_copy(struct series series)
{
    size_t size = series.count * sizeof *series.values;
    double *sorted = xmemdup(series.values, size, size);
    qsort(sorted, series.count, sizeof *sorted, compare_values);
    return sorted;
}

struct spread spread_of(struct series series)
{
    double *sorted = sorted_copy(series);
    size_t last = series.count - 1;
    struct spread spread = {sorted[0], (sorted[last / 2] + sorted[(last + 1) / 2]) / 2,
                            sorted[last]};
    free(sorted);
    return spread;
}

/* Leaves out the ends. For the variance they count as the nearest value that stays. */
static struct trimmed trim(struct series series, double least_variance)
{
    size_t count = series.count, cut = count < 2 ? 0 : (count - 2) / 5, kept = count - 2 * cut;
    double *sorted = sorted_copy(series);
    double lowest = sorted[cut], highest = sorted[count - 1 - cut], sum = 0, squares = 0;
    for (size_t i = cut; i < count - cut; i++)
        sum += sorted[i];
    double centre = (sum + cut * (lowest + highest)) / count;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(sorted[i], lowest), highest) - centre, 2);
    free(sorted);
    double variance = kept > 1 ? squares / (kept * (kept - 1)) : 0;
    return (struct trimmed){sum / kept, fmax(variance, least_variance / count), kept - 1};
}

static struct trimmed trim_differences(struct series base, struct series head, double resolution)
{
    double *differences = XNEWVEC(double, base.count);
    for (size_t i = 0; i < base.count; i++)
        differences[i] = head.values[i] - base.values[i];
    struct trimmed trimmed =
        trim((struct series){differences, base.count}, 2 * resolution * resolution);
    free(differences);
    return trimmed;
}

static struct trimmed subtract(struct trimmed head, struct trimmed base)
{
    struct trimmed difference = {head.mean - base.mean, head.variance + base.variance, 0};
    if (base.freedom && head.freedom) /* Welch and Satterthwaite */
        difference.freedom =
            lround(1 / (pow(base.variance / difference.variance, 2) / base.freedom +
                        pow(head.variance / difference.variance, 2) / head.freedom));
    return difference;
}

/* Whether the nth run of base is compared with the nth of head. */
static bool runs_are_paired(size_t base_count, size_t head_count)
{
    return base_count == head_count && base_count >= FEWEST_PAIRS;
}

struct estimate estimate_change(struct series base, struct series head, double resolution)
{
    struct trimmed before = trim(base, resolution * resolution);
    struct trimmed change = runs_are_paired(base.count, head.count)
                                ? trim_differences(base, head, resolution)
                                : subtract(trim(head, resolution * resolution), before);
    return (struct estimate){before.mean, fmax(change.mean, -before.mean), sqrt(change.variance),
                             change.freedom};
}

/* For whole degrees of freedom, the distribution is a finite series in the cosine of one angle. */
double student_tail(double t, int freedom)
{
    double angle = atan(t / sqrt(freedom)), cosine = cos(angle);
    bool is_odd = freedom % 2;
    double term = is_odd ? cosine : 1, sum = 0;
    for (int power = is_odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    double within = is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
    return fmax(1 - within, 0) / 2;
}

double estimate_chance(const struct estimate *estimate)
{
    if (!estimate->freedom)
        return 1;
    return student_tail(fabs(estimate->change) / estimate->standard_error, estimate->freedom);
}

double estimate_margin(const struct estimate *estimate, double confidence)
{
    if (!estimate->freedom)
        return 0;
    double low = 0, high = 1000;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(student_tail(middle, estimate->freedom) > (1 - confidence) / 2 ? &low : &high) = middle;
    }
    return high * estimate->standard_error;
}
