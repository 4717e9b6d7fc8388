#include "export/diff/control_wording.h"

#include "compare/run_figures.h"

#include <stdio.h>

#define NEARLY_ALL 0.8

struct sentence words_of_control(const struct comparison *comparison)
{
    struct control_result control = comparison->runs->control;
    struct sentence sentence = {""};
    if (comparison->verdict != VERDICT_PASS)
        return sentence;
    if (comparison->cases.count)
        return (struct sentence){"This holds for the cases that the harness printed, by its own "
                                 "figures. Not judged: cases cut from its output or printed in "
                                 "another form, set-up that it does not time, rare slow operations "
                                 "that its figures leave out, and timed loops that run alongside "
                                 "it or in a stripped program."};
    if (!control.slowed)
        return (struct sentence){"There was no control run, so this holds only if the command does "
                                 "a fixed amount of work."};
    const bool *is_controlled = comparison->runs->is_controlled;
    if (!is_controlled[BASE] || !is_controlled[HEAD]) {
        snprintf(
            sentence.text, sizeof sentence.text,
            "There was no control run of %s, so this holds only if it does a fixed amount of work.",
            side_name(is_controlled[BASE] ? HEAD : BASE));
        return sentence;
    }
    snprintf(sentence.text, sizeof sentence.text,
             "The gate tested itself: in a control run wick made base %.1f times as slow, and "
             "measured %.1f. A timed part can go unseen if it is small, or shares its calls with "
             "fixed work.%s%s",
             control.slowed, control.seen,
             comparison->runs->figures->operations.items[0]
                 ? " Of work that runs for a set time, it sees only what --per counts."
                 : "",
             control.is_coarse ? " It may miss work that is timed over a few milliseconds in Go, "
                                 "in a static program or by the cycle counter."
                               : "");
    return sentence;
}

struct sentence words_of_control_failure(struct control_result result)
{
    struct sentence sentence;
    char part[32] = "";
    const char *side = side_name(result.is_of_head ? HEAD : BASE);
    if (!result.seen) {
        snprintf(sentence.text, sizeof sentence.text,
                 "there is no verdict, because wick could not slow all of %s's command, and so "
                 "cannot tell whether it would see a slowdown.",
                 side);
        return sentence;
    }
    if (result.timed < NEARLY_ALL)
        snprintf(part, sizeof part, "about %.0f%% of ", 100 * result.timed);
    snprintf(sentence.text, sizeof sentence.text,
             "there is no verdict, because %sthe command runs for a set time, which hides a "
             "slowdown.\nIn a control run wick made %s %.1f times as slow, and measured %.1f.",
             part, side, result.slowed, result.seen);
    return sentence;
}
