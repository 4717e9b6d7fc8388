#include "top/top.h"

#include "aggregate/periods.h"
#include "common/macros.h"
#include "top/held_output.h"
#include "top/listing.h"
#include "top/screen.h"
#include "top/terminal.h"
#include "util/proc.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { PLAIN_ROWS = 10, SLOW_END_MS = 1000, GROUP_END_MS = 3000, LOOK_MS = 10 };

struct top {
    struct window window;
    bool own, has_screen, has_had_screen, has_thread;
    int out_fd; /* stdout, which the recording replaces */
    int write_error;
    struct held_output held;
    pid_t command_pid;
    pthread_t thread;
    sem_t news;
    _Atomic bool is_over;
};

static void take_period(void *data, struct profile *period)
{
    struct top *top = data;
    window_add(&top->window, period);
    sem_post(&top->news);
}

static void close_screen(struct top *top)
{
    if (top->has_screen)
        terminal_close();
    top->has_screen = false;
}

struct top *top_open(const struct top_options *options)
{
    struct top *top = xmalloc(sizeof *top);
    *top = (struct top){
        .window = {.lock = PTHREAD_MUTEX_INITIALIZER, .length = options->window_ns / NS_PER_S},
        .own = options->own,
        .out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    sem_init(&top->news, 0, 0);
    periods_set_listener(take_period, top);
    if (!isatty(STDOUT_FILENO))
        return top;
    struct error error;
    /* In this order, the text of a wick that is killed appears after the terminal is restored. */
    top->has_screen =
        held_output_open(&top->held, &error) == 0 && terminal_open(top->held.watch_fd, &error) == 0;
    if (top->has_screen) {
        top->has_had_screen = true;
        held_output_begin(&top->held);
    } else {
        held_output_end(&top->held);
        text_report("showing plain tables: ", error.message);
    }
    return top;
}

static void print_listing(FILE *out, const struct profile *profile, struct view view)
{
    struct listing listing = listing_of(profile, &view);
    if (listing.rows.count)
        fprintf(out, "%s\n%s\n", listing.title, listing.heading);
    for (size_t i = 0; i < MIN(listing.rows.count, PLAIN_ROWS); i++)
        fprintf(out, "%s\n", listing.rows.items[i].text);
    listing_free(&listing);
}

/* The tables go out together, so that the command's output does not cut into them. */
static void print_tables(struct top *top)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    struct profile *profile = window_sum(&top->window);
    char *totals = listing_totals(profile);
    fprintf(out, "%s\n", totals);
    free(totals);
    print_listing(out, profile, (struct view){.own = top->own});
    if (listing_has_waits(profile))
        print_listing(out, profile, (struct view){.waits = true, .own = true});
    vector_each (note, &profile->notes) {
        char *printable = text_printable(profile_string(profile, *note));
        fprintf(out, "Note: %s\n", printable);
        free(printable);
    }
    if (fclose(out) == 0 && dprintf(top->out_fd, "%s\n", text) < 0)
        top->write_error = errno;
    free(text);
    profile_free(profile);
}

/* Returns true if the reader goes away first. */
static bool print_each_period(struct top *top)
{
    while (top->write_error != EPIPE) {
        sem_wait(&top->news);
        if (top->is_over)
            return false;
        if (top->window.has_changed)
            print_tables(top);
    }
    return true;
}

/* wick passes the signal on to the command itself. A shell would not pass it on further. */
static void end_recording(pid_t command_pid)
{
    pid_list descendants = {0};
    if (command_pid)
        proc_list_children(command_pid, &descendants);
    for (size_t i = 0; i < descendants.count; i++)
        proc_list_children(descendants.items[i], &descendants);
    kill(getpid(), SIGTERM);
    vector_each (pid, &descendants)
        kill(*pid, SIGTERM);
    vector_free(&descendants);
}

/* Otherwise the user would face an empty terminal, without a prompt. */
static void explain_slow_end(struct top *top)
{
    for (int waited_ms = 0; waited_ms < SLOW_END_MS && !top->is_over; waited_ms += LOOK_MS)
        poll(NULL, 0, LOOK_MS);
    if (!top->is_over)
        dprintf(top->out_fd, "wick: waiting for the command (%d), which has got SIGTERM, to end\n",
                top->command_pid);
}

static void *show(void *data)
{
    struct top *top = data;
    bool quits = top->has_screen ? screen_run(&top->window, top->own, &top->is_over)
                                 : print_each_period(top);
    close_screen(top);
    if (quits && !top->is_over) {
        end_recording(top->command_pid);
        if (top->has_had_screen && top->command_pid)
            explain_slow_end(top);
    }
    return NULL;
}

bool top_has_screen(const struct top *top)
{
    return top->has_screen;
}

void top_start(struct top *top, pid_t command_pid)
{
    if (top->has_screen)
        terminal_share_with(command_pid);
    top->command_pid = command_pid;
    top->has_thread = pthread_create(&top->thread, NULL, show, top) == 0;
    if (!top->has_thread) {
        close_screen(top);
        dprintf(top->out_fd, "wick: cannot start a thread, so only the last table will be shown\n");
    }
}

static void stop_showing(struct top *top)
{
    top->is_over = true;
    sem_post(&top->news);
    if (top->has_thread)
        pthread_join(top->thread, NULL);
    top->has_thread = false;
}

void top_leave_screen(struct top *top)
{
    stop_showing(top);
    dprintf(top->out_fd, "wick: the command needs the terminal, so the tables come at the end\n");
    held_output_end(&top->held);
}

bool top_finish(struct top *top, struct profile *last_period)
{
    stop_showing(top);
    top->window.length++; /* the last period is short, and must not push out a whole one */
    window_add(&top->window, last_period);
    print_tables(top);
    held_output_end(&top->held);
    bool has_failed = top->write_error && top->write_error != EPIPE;
    if (has_failed)
        text_report("cannot write to stdout: ", strerror(top->write_error));
    return !has_failed;
}

void top_reclaim_terminal(const struct top *top, bool was_killed)
{
    /* A shell dies of a signal at once, while its child may clean up and then set the modes. */
    bool awaits_group = was_killed && top->has_had_screen && top->command_pid;
    for (int ms = 0; awaits_group && ms < GROUP_END_MS && killpg(top->command_pid, 0) == 0;
         ms += LOOK_MS)
        poll(NULL, 0, LOOK_MS);
    terminal_undo_copied_modes();
}

void top_free(struct top *top)
{
    close_screen(top);
    held_output_end(&top->held);
    periods_set_listener(NULL, NULL);
    window_free(&top->window);
    sem_destroy(&top->news);
    close(top->out_fd);
    free(top);
}
