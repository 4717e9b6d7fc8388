#include "symbolize/script/source_file.h"

#include "symbolize/script/urls.h"
#include "util/safe_open.h"
#include "util/text.h"
#include "wire/scripts.h"

#include <time.h>
#include <unistd.h>

enum { MAX_CHAINED_MAPS = 8 };

struct script_text read_script_text(const struct file_access *access, const char *path,
                                    struct stat *status)
{
    struct script_text text = {0};
    *status = (struct stat){0};
    int fd = *path == '/' ? open_regular_file(access->root_fd, path, 0, status) : -1;
    if (fd < 0)
        return text;
    if (status->st_size <= MAX_SCRIPT_BYTES) {
        access->context->activity->bytes += status->st_size;
        text.bytes = xmalloc(status->st_size + 1);
        for (ssize_t count;
             (count = read(fd, text.bytes + text.size, status->st_size - text.size)) > 0;)
            text.size += count;
        text.bytes[text.size] = '\0';
    }
    close(fd);
    return text;
}

const char *source_file_load_map(struct source_file *file, const struct file_access *access,
                                 const char *url)
{
    if (url_is_remote(url))
        return "wick does not fetch from the network";
    bool is_inline = starts_with(url, "data:");
    char *path = is_inline ? xstrdup(file->path) : url_to_path(url, file->path, access->root_fd);
    struct stat status = {0};
    struct script_text json =
        is_inline ? data_url_content(url) : read_script_text(access, path, &status);
    const char *problem = json.bytes  ? source_map_parse(&file->map, json.bytes, json.size)
                          : is_inline ? "its data: URL is not valid"
                          : status.st_size > MAX_SCRIPT_BYTES ? "it is larger than 256 MiB"
                                                              : "it is missing or unreadable";
    script_text_free(&json);
    if (problem) {
        free(path);
        return problem;
    }
    file->map_path = path;
    file->mapped_at = is_inline ? file->saved_at : status.st_mtime;
    file->sources = xcalloc(file->map.sources.count, sizeof(struct source_file *));
    return NULL;
}

/* A map may name the very file that it describes. */
static bool may_chain(const struct source_file *source)
{
    int count = 0;
    for (const struct source_file *file = source->compiled; file; file = file->compiled, count++)
        if (file->text.size == source->text.size &&
            memcmp(file->text.bytes, source->text.bytes, file->text.size) == 0)
            return false;
    return count < MAX_CHAINED_MAPS;
}

/* A map's positions would fall on other words of a source that was edited after the build. */
static struct script_text read_unless_edited(struct source_file *source,
                                             const struct file_access *access)
{
    enum { CHECKOUT_SECONDS = 2 }; /* files that are copied together get their times in any order */
    struct stat status;
    struct script_text saved = read_script_text(access, source->path, &status);
    source->saved_at = source->text.bytes ? 0 : status.st_mtime;
    time_t mapped_at = source->compiled->mapped_at;
    if (mapped_at && difftime(source->saved_at, mapped_at) > CHECKOUT_SECONDS) {
        script_text_free(&saved);
        return (struct script_text){0};
    }
    return saved;
}

static struct source_file *open_source(struct source_file *file, const struct file_access *access,
                                       struct map_source *entry)
{
    struct source_file *source = xmalloc(sizeof *source);
    *source = (struct source_file){.path = url_to_path(entry->url, file->map_path, access->root_fd),
                                   .text = entry->content,
                                   .compiled = file};
    entry->content = (struct script_text){0};
    struct script_text saved = read_unless_edited(source, access);
    source->is_saved = saved.bytes;
    if (source->text.bytes) {
        /* webpack's cheap maps give a loader's output under the name of the loader's input. */
        bool was_built_in_place = saved.size == file->text.size;
        source->has_other_lines =
            saved.bytes && !was_built_in_place && !script_text_keeps_lines(&source->text, &saved);
        script_text_free(&saved);
    } else {
        source->text = saved;
    }
    char *url = source->text.bytes && may_chain(source) ? map_url_in(&source->text, true) : NULL;
    if (url)
        source_file_load_map(source, access, url);
    free(url);
    return source;
}

struct origin_in_source source_file_trace(struct source_file *file,
                                          const struct file_access *access,
                                          struct text_position position)
{
    struct origin_in_source origin = {.position = position, .is_exact = true};
    for (const struct mapping *mapping; (mapping = source_map_find(&file->map, origin.position));) {
        if (mapping->source >= file->map.sources.count ||
            !file->map.sources.items[mapping->source].url)
            break;
        struct source_file **source = &file->sources[mapping->source];
        if (!*source)
            *source = open_source(file, access, &file->map.sources.items[mapping->source]);
        origin.is_exact &= compare_positions(mapping->generated, origin.position) == 0;
        origin.name = mapping->name == NO_INDEX ? NULL : file->map.names.items[mapping->name];
        origin.position = mapping->original;
        origin.file = file = *source;
    }
    return origin;
}

struct word source_file_class_at(struct source_file *file, uint32_t byte)
{
    if (!file->has_outline)
        file->outline = classes_find(file->text.bytes, file->text.size);
    file->has_outline = true;
    return class_of_member(&file->outline, byte);
}

void source_file_drop_map(struct source_file *file)
{
    for (size_t i = 0; i < file->map.sources.count; i++) {
        if (file->sources[i])
            source_file_free(file->sources[i]);
        free(file->sources[i]);
    }
    free(file->sources);
    source_map_free(&file->map);
    free(file->map_path);
    file->map = (struct source_map){0};
    file->sources = NULL;
    file->map_path = NULL;
}

void source_file_free(struct source_file *file)
{
    source_file_drop_map(file);
    vector_free(&file->outline);
    script_text_free(&file->text);
    free(file->path);
}
