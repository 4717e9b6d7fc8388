/* The whole terminal, through ncursesw, which is loaded on demand. */
#ifndef WICK_TOP_TERMINAL_H
#define WICK_TOP_TERMINAL_H

#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* A key is one of these, or a byte of text. */
enum {
    PRESSED_NOTHING = -1,
    PRESSED_ENTER = '\n',
    PRESSED_ESCAPE = 27,
    PRESSED_BACKSPACE = 127,
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_OTHER, /* also after a change of size, and after Ctrl-Z */
};

enum line_style { LINE_PLAIN, LINE_BOLD, LINE_REVERSE };

/* It forks, so call it before starting any thread. The terminal is restored however wick ends.
 * output_fd is the reading end of the pipe that the command's processes inherit. */
int terminal_open(int output_fd, struct error *error);
void terminal_close(void);

/* Ctrl-Z also suspends this process group, unless it is 0. Modes that its processes have copied
 * from the screen's are mended soon after they set them. */
void terminal_share_with(pid_t group);

/* Mends them at once, before a shell can take them for its own. Call it as the command ends. */
void terminal_undo_copied_modes(void);

/* Waits a tenth of a second at most. */
int terminal_read_key(void);

int terminal_height(void);

/* The text must be printable (util/text.h). What does not fit is cut off. */
void terminal_put_line(int row, enum line_style style, const char *text);

/* A line stays until another is put in its row. */
void terminal_show(void);

#endif
