/* name_addresses BINARY [ROOT]: the symbolizer as a filter, for tests.
 * Each input line is a hexadecimal address, or "hurry". Each answer is a line for every frame,
 * outermost first, and then an empty line. Notes go to stderr. */
#include "symbolize/symbolizer.h"
#include "util/root_folder.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_field(const struct profile *profile, string_id text)
{
    for (const char *at = profile_string(profile, text); *at; at++)
        putchar(isprint((unsigned char)*at) ? *at : '?');
    putchar('\t');
}

static void print_frame(const struct profile *profile, frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    const struct function *function = profile_function(profile, frame->function);
    print_field(profile, function->name);
    print_field(profile, function->full_name ?: function->name);
    print_field(profile, function->file);
    printf("%u\t%u\t%u\n", frame->line, frame->flags & FRAME_INLINED, frame->function);
}

int main(int argc, char **argv)
{
    struct profile *profile = profile_new();
    struct symbolizer *symbolizer = symbolizer_new(profile);
    int root_fd = open(argc > 2 ? argv[2] : "/", O_PATH);
    int fd = openat(root_fd, argv[1] + 1, O_RDONLY);
    struct stat status = {0};
    fstat(fd, &status);
    root_fd = root_adopt(root_fd);
    struct rights rights = rights_of_process(
        &(struct credentials){.pid = getpid(), .uid = status.st_uid, .gid = status.st_gid});
    struct symbol_file *file = symbolizer_add_file(
        symbolizer, &(struct file_source){argv[1], "", fd, root_fd, status.st_ino, &rights});
    close(root_fd);

    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (strcmp(line, "hurry\n") == 0) {
            symbolizer_hurry(symbolizer);
            continue;
        }
        struct frame_span span = symbol_file_frames(file, strtoull(line, NULL, 16));
        for (uint32_t i = 0; i < span.count; i++)
            print_frame(profile, span.frames[i]);
        putchar('\n');
    }
    vector_each (note, &profile->notes)
        fprintf(stderr, "%s\n", profile_string(profile, *note));
    symbolizer_free(symbolizer);
    profile_free(profile);
    return 0;
}
