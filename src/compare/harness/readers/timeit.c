/* `python -m timeit`, which has one case without a name. Its figure is the best repetition. */
#include "compare/harness/harness.h"

enum { DIGITS = 3 };

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern result = {
        .source = "[0-9]+ loops?, best of [0-9]+: ([0-9.e+-]+) ([a-z]+) per loop$",
        .needle = " per loop"};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (!line_matches(&result, line->text))
            continue;
        struct printed number = printed_to_digits(group_number(&result, 1), DIGITS);
        harness_add_case(
            cases, (struct harness_case){.name = xstrdup("timeit"),
                                         .ns = printed_times(number, group_unit_ns(&result, 2)),
                                         .function = xstrdup("Timer.timeit"),
                                         .span.end = line->end});
        is_ours = true;
    }
    return is_ours;
}

/* No function marks it: a program that calls timeit itself gives the count of operations. */
const struct harness timeit = {"timeit", read_output,
                               .command_pattern = "python[0-9.]* (-[A-Za-z]+ )*-m ?timeit ",
                               .library_mark = "/timeit.py"};
