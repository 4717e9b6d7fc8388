#include "symbolize/elf/crates.h"

#include <ctype.h>

/* A path goes on with the name of a registry, and then as in serde_json-1.0.140/src/de.rs. */
static const char *const package_parents[] = {"cargo/registry/src/", "/usr/share/cargo/"};

enum { MAX_FOLDER_BYTES = 256 };

/* Rust's strings have no terminator, so a path's start cannot be told, and is left out. */
static void add_crate(struct crates *crates, const char *path, size_t parent_size, const char *end)
{
    size_t room = end - path < MAX_FOLDER_BYTES ? (size_t)(end - path) : MAX_FOLDER_BYTES;
    const char *start = memchr(path + parent_size, '/', room - parent_size);
    const char *slash = start ? memchr(start + 1, '/', path + room - start - 1) : NULL;
    if (!slash)
        return;
    char *name = xstrndup(start + 1, slash - start - 1), *version = name;
    for (; *version; version++) {
        size_t digits = *version == '-' ? strspn(version + 1, "0123456789") : 0;
        if (digits && version[1 + digits] == '.')
            break;
        *version = *version == '-' ? '_' : *version;
    }
    if (*version &&
        string_table_intern(&crates->names, name, version - name) == crates->folders.count)
        vector_push(&crates->folders,
                    xasprintf("%s%.*s", *path == '/' ? "" : "…/.", (int)(slash - path), path));
    free(name);
}

static void read_crates(struct crates *crates, const struct elf_file *file)
{
    crates->is_read = true;
    Elf_Data *data = elf_rawdata(elf_file_section(file, ".rodata"), NULL);
    if (!data || !data->d_buf)
        return;
    const char *end = (const char *)data->d_buf + data->d_size;
    for (size_t i = 0; i < sizeof package_parents / sizeof *package_parents; i++) {
        size_t size = strlen(package_parents[i]);
        for (const char *at = data->d_buf; (at = memmem(at, end - at, package_parents[i], size));
             at += size)
            add_crate(crates, at, size, end);
    }
}

static bool is_word(const char *start, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(start, word, size) == 0;
}

/* "<shop::Order as serde::Serialize>::serialize" is the program's, since one of its paths is. */
const char *crates_find_folder(struct crates *crates, const struct elf_file *file, const char *name)
{
    if (!crates->is_read)
        read_crates(crates, file);
    const char *folder = NULL;
    for (const char *at = name; *at; at++) {
        const char *start = at;
        while (isalnum((unsigned char)*at) || *at == '_')
            at++;
        size_t size = at - start;
        if (!*at)
            break;
        if (!size || *at != ':' || (start > name && start[-1] == ':') ||
            is_word(start, size, "std") || is_word(start, size, "core") ||
            is_word(start, size, "alloc"))
            continue;
        size_t index = 0;
        while (index < crates->folders.count &&
               !is_word(start, size, crates->names.strings.items[index]))
            index++;
        if (index == crates->folders.count)
            return NULL;
        folder = folder ?: crates->folders.items[index];
    }
    return folder;
}

void crates_free(struct crates *crates)
{
    vector_each (folder, &crates->folders)
        free(*folder);
    vector_free(&crates->folders);
    string_table_free(&crates->names);
}
