/* Writes the page of a profile that a browser test describes. Each line of the input is a command
 * and its arguments, separated by tabs: see pages.js. */
#include "export/formats/html/html.h"

struct description {
    struct profile *profile;
    struct export_options options;
    origin_id origin;
    stack_id stack;
    const char *headline;
    VECTOR(struct html_verdict) verdicts;
    VECTOR(struct html_move) moves;
    VECTOR(struct html_figure) figures;
    char *rest; /* of the line */
};

static string_id next_text(struct description *in)
{
    return profile_add_string(in->profile, strsep(&in->rest, "\t\n"));
}

static int64_t next_number(struct description *in)
{
    const char *text = strsep(&in->rest, "\t\n");
    return text ? strtoll(text, NULL, 10) : 0;
}

static void read_header(struct description *in)
{
    in->profile->command = next_text(in);
    first_metric(in->profile)->name = next_text(in);
    in->profile->engine = next_text(in);
    first_metric(in->profile)->unit = next_number(in);
    in->profile->duration_ns = next_number(in);
    in->options.threads = next_number(in);
    in->options.lines = next_number(in);
    in->options.source = next_number(in);
    string_id headline = next_text(in);
    in->headline = headline ? profile_string(in->profile, headline) : NULL;
}

static void read_origin(struct description *in)
{
    struct origin origin = {.program = next_text(in)};
    origin.thread_name = next_text(in);
    origin.pid = next_number(in);
    origin.tid = next_number(in);
    for (string_id key; (key = next_text(in));)
        origin.labels = profile_add_label(in->profile, origin.labels, key, next_text(in));
    in->origin = profile_add_origin(in->profile, origin);
    in->stack = 0;
}

static void read_frame(struct description *in)
{
    struct function function = {.name = next_text(in)};
    function.kind = next_number(in);
    function.module = profile_add_module(in->profile, (struct module){.path = next_text(in)});
    function.file = next_text(in);
    struct frame frame = {.function = profile_add_function(in->profile, function)};
    frame.line = next_number(in);
    frame.flags = next_number(in);
    in->stack = profile_add_stack(in->profile, in->stack, profile_add_frame(in->profile, frame));
}

static void read_sample(struct description *in)
{
    struct sample sample = {in->stack, in->origin, .time_ns = next_number(in), .count = 1};
    sample.value = next_number(in);
    profile_add_sample(in->profile, first_metric(in->profile), sample);
}

/* On the function of the last frame. */
static void read_verdict(struct description *in)
{
    frame_id frame = profile_stack(in->profile, in->stack)->frame;
    struct html_verdict verdict = {profile_frame(in->profile, frame)->function,
                                   .trend = next_number(in)};
    verdict.base = next_number(in);
    verdict.change = next_number(in);
    verdict.low = next_number(in);
    verdict.high = next_number(in);
    labels_id labels = profile_origin(in->profile, in->origin)->labels;
    verdict.case_label = profile_label(in->profile, labels, CASE_LABEL);
    vector_push(&in->verdicts, verdict);
}

/* The function of the last frame is judged with that of the last verdict. */
static void read_move(struct description *in)
{
    function_id function = profile_leaf_frame(in->profile, in->stack)->function;
    if (in->verdicts.count)
        vector_push(&in->moves, (struct html_move){
                                    function, in->verdicts.items[in->verdicts.count - 1].function});
}

static void read_figure(struct description *in)
{
    struct html_figure figure;
    const char **fields[] = {&figure.name,     &figure.base,    &figure.head,   &figure.change,
                             &figure.interval, &figure.finding, &figure.remark, &figure.headline};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        string_id text = next_text(in);
        *fields[i] = profile_string(in->profile, text);
    }
    vector_push(&in->figures, figure);
}

int main(void)
{
    struct description in = {.profile = profile_new()};
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        in.rest = line;
        const char *command = strsep(&in.rest, "\t\n");
        if (strcmp(command, "header") == 0)
            read_header(&in);
        else if (strcmp(command, "note") == 0)
            profile_add_note(in.profile, "%s", strsep(&in.rest, "\n"));
        else if (strcmp(command, "origin") == 0)
            read_origin(&in);
        else if (strcmp(command, "frame") == 0)
            read_frame(&in);
        else if (strcmp(command, "sample") == 0)
            read_sample(&in);
        else if (strcmp(command, "verdict") == 0)
            read_verdict(&in);
        else if (strcmp(command, "move") == 0)
            read_move(&in);
        else if (strcmp(command, "figure") == 0)
            read_figure(&in);
    }

    struct html_diff diff = {in.headline,    in.verdicts.items, in.verdicts.count, in.moves.items,
                             in.moves.count, in.figures.items,  in.figures.count};
    struct error error;
    int status = in.headline ? html_write_diff(stdout, in.profile, &in.options, &diff, &error)
                             : html_write(stdout, in.profile, &in.options, &error);
    if (status < 0)
        fprintf(stderr, "%s\n", error.message);
    free(line);
    vector_free(&in.verdicts);
    vector_free(&in.moves);
    vector_free(&in.figures);
    profile_free(in.profile);
    return status < 0;
}
