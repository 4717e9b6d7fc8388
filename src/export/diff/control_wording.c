#include "export/diff/control_wording.h"

#include <stdio.h>

#define NEARLY_ALL 0.8

struct sentence words_of_control(const struct comparison *comparison)
{
    struct control_result control = comparison->runs->control;
    struct sentence sentence = {""};
    if (comparison->verdict != VERDICT_PASS || comparison->cases.count)
        return sentence;
    if (!control.slowed)
        return (struct sentence){"There was no control run, so this holds only if the command does "
                                 "a fixed amount of work."};
    snprintf(sentence.text, sizeof sentence.text,
             "The gate tested itself: in a control run wick made base %.1f times as slow, and "
             "measured %.1f.",
             control.slowed, control.seen);
    return sentence;
}

struct sentence words_of_control_failure(struct control_result result)
{
    struct sentence sentence;
    char part[32] = "";
    if (!result.seen)
        return (struct sentence){"there is no verdict, because wick could not slow all of base's "
                                 "command, and so cannot tell whether it would see a slowdown."};
    if (result.timed < NEARLY_ALL)
        snprintf(part, sizeof part, "about %.0f%% of ", 100 * result.timed);
    snprintf(sentence.text, sizeof sentence.text,
             "there is no verdict, because %sthe command runs for a set time, which hides a "
             "slowdown.\nIn a control run wick made base %.1f times as slow, and measured %.1f.",
             part, result.slowed, result.seen);
    return sentence;
}
