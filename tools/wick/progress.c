#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

struct progress progress_begin(bool quiet)
{
    const char *terminal = getenv("TERM");
    bool can_redraw = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    return (struct progress){quiet ? PROGRESS_NONE : can_redraw ? PROGRESS_BAR : PROGRESS_LINES};
}

static void draw_bar(double done, const char *text)
{
    char bar[BAR_WIDTH + 1] = {0}, line[256];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 0.5 <= done * BAR_WIDTH ? '#' : '-';
    snprintf(line, sizeof line, "[%s] %s", bar, text);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    /* A line that wrapped could not be redrawn. */
    fprintf(stderr, CLEAR_LINE "%.*s", (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, line);
}

void progress_show(const struct progress *progress, double done, const char *format, ...)
{
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (progress->style == PROGRESS_BAR)
        draw_bar(done, text);
    else if (progress->style == PROGRESS_LINES)
        fprintf(stderr, "wick: %s\n", text);
}

void progress_end(const struct progress *progress)
{
    if (progress->style == PROGRESS_BAR)
        fputs(CLEAR_LINE, stderr);
}
