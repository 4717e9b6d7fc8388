#include "top/screen.h"

#include "common/macros.h"
#include "export/export.h"
#include "export/shared/summary.h"
#include "top/listing.h"
#include "top/terminal.h"
#include "util/text.h"

#include <time.h>

enum { HEAD_LINES = 4, FOOT_LINES = 2, ROOMY_HEIGHT = 10 };

#define KEYS "q quit  p pause  w waits  o own  t threads  s sort  / filter  S save  Enter/Esc"

struct screen {
    struct profile *profile; /* NULL until the first period has ended */
    struct view view;
    bool other_own;       /* view.own for the other of CPU and waits */
    VECTOR(char *) trail; /* the functions whose callers were opened, in turn */
    struct listing listing;
    char *selected_key; /* once the user has chosen a row, the selection moves with it */
    int selected, first_shown;
    bool is_paused, is_typing;
    char filter[64];
    char *message; /* shown until the next key, or NULL */
};

static void replace(char **text, char *new_text)
{
    free(*text);
    *text = new_text;
}

/* A small terminal gets only the title and the heading above its rows. */
static int rows_shown(void)
{
    int height = terminal_height();
    return MAX(height - (height < ROOMY_HEIGHT ? 3 : HEAD_LINES + FOOT_LINES), 1);
}

static void update_listing(struct screen *screen)
{
    if (!screen->profile)
        return;
    screen->view.filter = screen->filter;
    screen->view.callers_of = screen->trail.count && !screen->view.threads
                                  ? screen->trail.items[screen->trail.count - 1]
                                  : NULL;
    listing_free(&screen->listing);
    screen->listing = listing_of(screen->profile, &screen->view);
    int count = (int)screen->listing.rows.count;
    screen->selected = MAX(MIN(screen->selected, count - 1), 0);
    for (int i = 0; screen->selected_key && i < count; i++) {
        if (strcmp(screen->listing.rows.items[i].key, screen->selected_key) == 0) {
            screen->selected = i;
            break;
        }
    }
}

/* Frees the text. */
static void put_any_text(int row, enum line_style style, char *text)
{
    char *printable = text_printable(text);
    terminal_put_line(row, style, printable);
    free(printable);
    free(text);
}

static char *note_line(const struct profile *profile)
{
    if (!profile || !profile->notes.count)
        return xstrdup("");
    return xasprintf("Note 1 of %zu: %s", profile->notes.count,
                     profile_string(profile, profile->notes.items[0]));
}

static void draw(struct screen *screen)
{
    const struct profile *profile = screen->profile;
    const struct listing *listing = &screen->listing;
    bool is_roomy = terminal_height() >= ROOMY_HEIGHT;
    int row = 0, shown = rows_shown();
    if (is_roomy) {
        put_any_text(row++, LINE_BOLD, profile ? summary_title(profile) : xstrdup("wick top"));
        put_any_text(row++, LINE_PLAIN, profile ? listing_totals(profile) : xstrdup(""));
    }
    put_any_text(row++, LINE_BOLD,
                 concat(screen->is_paused ? "[paused] " : "", listing->title ?: "Sampling...",
                        *screen->filter ? ", matching " : "", screen->filter, NULL));
    terminal_put_line(row++, LINE_BOLD, listing->heading ?: "");
    screen->first_shown =
        MAX(MIN(screen->first_shown, screen->selected), screen->selected - shown + 1);
    for (int i = screen->first_shown; i < screen->first_shown + shown; i++) {
        bool exists = i < (int)listing->rows.count;
        terminal_put_line(row++, exists && i == screen->selected ? LINE_REVERSE : LINE_PLAIN,
                          exists ? listing->rows.items[i].text : "");
    }
    if (is_roomy)
        put_any_text(row++, LINE_PLAIN, note_line(profile));
    put_any_text(row, LINE_REVERSE,
                 screen->is_typing ? concat("Filter: ", screen->filter, "_", NULL)
                                   : xstrdup(screen->message ?: KEYS));
    terminal_show();
}

static void save_page(struct screen *screen)
{
    char path[64];
    struct tm now;
    struct error error;
    strftime(path, sizeof path, "wick-top-%Y%m%d-%H%M%S.html",
             localtime_r(&(time_t){time(NULL)}, &now));
    struct export_options options = {.own = screen->view.own};
    screen->message = export_file(path, screen->profile, &options, &error) < 0
                          ? xstrdup(error.message)
                          : concat("Wrote ", path, NULL);
}

static void move_selection(struct screen *screen, int rows)
{
    int count = (int)screen->listing.rows.count;
    if (!count)
        return;
    screen->selected = MAX(MIN(screen->selected + rows, count - 1), 0);
    replace(&screen->selected_key, xstrdup(screen->listing.rows.items[screen->selected].key));
}

static void start_over(struct screen *screen)
{
    screen->selected = 0;
    *screen->filter = '\0';
    replace(&screen->selected_key, NULL);
}

static void open_row(struct screen *screen)
{
    if (!screen->listing.rows.count)
        return;
    const char *key = screen->listing.rows.items[screen->selected].key;
    if (screen->view.threads)
        screen->view.tid = strtoul(key, NULL, 10);
    else
        vector_push(&screen->trail, xstrdup(key));
    screen->view.threads = false;
    start_over(screen);
}

static void go_back(struct screen *screen)
{
    bool had_filter = *screen->filter;
    start_over(screen);
    if (had_filter)
        return;
    if (screen->view.threads)
        screen->view.threads = false;
    else if (screen->trail.count)
        screen->selected_key = screen->trail.items[--screen->trail.count];
    else
        screen->view.tid = 0;
}

static void type_filter(struct screen *screen, int key)
{
    size_t length = strlen(screen->filter);
    if (key == PRESSED_ESCAPE)
        length = 0;
    else if (key == PRESSED_BACKSPACE)
        while (length && (screen->filter[--length] & 0xc0) == 0x80) /* a whole UTF-8 character */
            continue;
    else if (key >= ' ' && key < PRESSED_UP && length + 1 < sizeof screen->filter)
        screen->filter[length++] = (char)key;
    screen->filter[length] = '\0';
    screen->is_typing = key != PRESSED_ESCAPE && key != PRESSED_ENTER;
}

static void toggle_waits(struct screen *screen)
{
    if (!listing_has_waits(screen->profile)) {
        screen->message = xstrdup("Waits need -e wall");
        return;
    }
    bool own = screen->view.own;
    screen->view.own = screen->other_own;
    screen->other_own = own;
    screen->view.waits ^= true;
}

static void act_on(struct screen *screen, int key)
{
    switch (key) {
    case 'p':
    case ' ':
        screen->is_paused ^= true;
        break;
    case 'w':
        toggle_waits(screen);
        break;
    case 'o':
        screen->view.own ^= true;
        break;
    case 't':
        screen->view.threads ^= true;
        screen->view.tid = 0;
        start_over(screen);
        break;
    case 's':
        screen->view.other_order ^= true;
        break;
    case '/':
        start_over(screen);
        screen->is_typing = true;
        break;
    case 'S':
        save_page(screen);
        break;
    case PRESSED_ENTER:
        open_row(screen);
        break;
    case PRESSED_ESCAPE:
    case PRESSED_BACKSPACE:
        go_back(screen);
        break;
    case PRESSED_UP:
    case PRESSED_DOWN:
        move_selection(screen, key == PRESSED_UP ? -1 : 1);
        break;
    case PRESSED_PAGE_UP:
    case PRESSED_PAGE_DOWN:
        move_selection(screen, key == PRESSED_PAGE_UP ? -rows_shown() : rows_shown());
        break;
    default:
        break;
    }
}

static void screen_free(struct screen *screen)
{
    if (screen->profile)
        profile_free(screen->profile);
    vector_each (name, &screen->trail)
        free(*name);
    vector_free(&screen->trail);
    listing_free(&screen->listing);
    free(screen->selected_key);
    free(screen->message);
}

bool screen_run(struct window *window, bool starts_with_own_code, const _Atomic bool *is_over)
{
    /* Waits start with own code, since all of them end in the same few system calls. */
    struct screen screen = {.view.own = starts_with_own_code, .other_own = true};
    bool quits = false;
    draw(&screen);
    while (!*is_over && !quits) {
        int key = terminal_read_key();
        bool has_news = window->has_changed && !screen.is_paused;
        if (key != PRESSED_NOTHING)
            replace(&screen.message, NULL);
        else if (!has_news)
            continue;
        if (screen.is_typing)
            type_filter(&screen, key);
        else if (key == 'q')
            quits = true;
        else if (screen.profile)
            act_on(&screen, key);
        if (has_news && !screen.is_paused) {
            if (screen.profile)
                profile_free(screen.profile);
            screen.profile = window_sum(window);
        }
        update_listing(&screen);
        draw(&screen);
    }
    screen_free(&screen);
    return quits;
}
