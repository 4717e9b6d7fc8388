#include "symbolize/script/urls.h"

#include "util/safe_open.h"
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <resolv.h>
#include <unistd.h>

char *map_url_in(const struct script_text *text, bool must_end_text)
{
    static const char key[] = "sourceMappingURL=";
    const char *url = NULL, *end = text->bytes + text->size;
    for (const char *at = text->bytes; (at = memmem(at, end - at, key, strlen(key))); at++) {
        const char *sign = at - (at > text->bytes && at[-1] == ' ');
        if (sign - text->bytes >= 3 && sign[-3] == '/' && (sign[-2] == '/' || sign[-2] == '*') &&
            (sign[-1] == '#' || sign[-1] == '@'))
            url = at + strlen(key);
    }
    if (!url)
        return NULL;
    /* Otherwise it may be in a string, of a program that writes such comments. */
    size_t size = strcspn(url, "\r\n\"'`*");
    if (must_end_text && url + size + strspn(url + size, "*/ \t\r\n") != end)
        return NULL;
    char *copy = xstrndup(url, size), *start = trimmed(copy);
    return memmove(copy, start, strlen(start) + 1);
}

/* In place. Returns the new size. */
static size_t decode_percents(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        bool is_escape = *in == '%' && isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2]);
        *out++ = (char)(is_escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : *in);
        in += is_escape ? 2 : 0;
    }
    *out = '\0';
    return out - text;
}

struct script_text data_url_content(const char *url)
{
    const char *comma = strchr(url, ',');
    if (!comma)
        return (struct script_text){0};
    struct script_text content = {.bytes = xstrdup(comma + 1)};
    if (!memmem(url, comma - url, ";base64", strlen(";base64"))) {
        content.size = decode_percents(content.bytes);
        return content;
    }
    int size = b64_pton(comma + 1, (uint8_t *)content.bytes, strlen(comma + 1) + 1);
    if (size < 0) {
        free(content.bytes);
        return (struct script_text){0};
    }
    content.bytes[content.size = size] = '\0';
    return content;
}

bool url_is_remote(const char *url)
{
    return starts_with(url, "//") || strncasecmp(url, "http:", strlen("http:")) == 0 ||
           strncasecmp(url, "https:", strlen("https:")) == 0;
}

/* Takes out `.`, `..` and doubled slashes, in place. */
static char *normalized(char *path)
{
    char *first = path + (*path == '/'), *out = first, *floor = first;
    for (const char *in = first; *in;) {
        size_t size = strcspn(in, "/"), step = size + (in[size] == '/');
        bool goes_up = size == 2 && starts_with(in, "..");
        if (goes_up && out > floor) {
            for (out--; out > floor && out[-1] != '/';)
                out--;
        } else if (goes_up ? first == path : size > (*in == '.')) {
            out = (char *)memmove(out, in, step) + step;
            floor = goes_up ? out : floor;
        }
        in += step;
    }
    *out = '\0';
    return path;
}

static bool exists(const char *path, int root_fd)
{
    int fd = *path == '/' ? open_regular_file(root_fd, path, 0, &(struct stat){0}) : -1;
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* Most tools write a path as it is, and some escape it as a URL. */
static char *joined(const char *base, size_t folder_size, const char *path, int root_fd)
{
    char *whole = normalized(xasprintf("%.*s%s", *path == '/' ? 0 : (int)folder_size, base, path));
    if (strpbrk(path, "%?") && !exists(whole, root_fd)) {
        *strchrnul(whole, '?') = '\0';
        decode_percents(whole);
    }
    return whole;
}

/* A bundler's own URLs, as webpack://name/./src/a.ts, start at the project's folder, which the map
 * does not name. It is taken to be the nearest above the bundle that has the file. */
static char *project_path(const char *path, const char *base, int root_fd)
{
    for (size_t size = *base == '/' ? lbasename(base) - base : 0; size;) {
        char *candidate = joined(base, size, path, root_fd);
        if (exists(candidate, root_fd))
            return candidate;
        free(candidate);
        for (size--; size && base[size - 1] != '/';)
            size--;
    }
    return joined("", 0, path, root_fd);
}

char *url_to_path(const char *url, const char *base, int root_fd)
{
    const char *after_scheme = url + strspn(url, "abcdefghijklmnopqrstuvwxyz-");
    if (url_is_remote(url) || strlen(url) >= PATH_MAX)
        return xstrndup(url, PATH_MAX);
    if (after_scheme == url || !starts_with(after_scheme, "://"))
        return joined(base, lbasename(base) - base, url, root_fd);
    const char *path = strchrnul(after_scheme + strlen("://"), '/');
    if (starts_with(url, "file:"))
        return joined("", 0, path, root_fd);
    /* The name of a scoped package has a slash in it. */
    const char *dot = strstr(path, "/./");
    return project_path(dot ? dot + 1 : path + (*path == '/'), base, root_fd);
}
