/* Turns the URLs of source maps and their sources into paths and bytes. Nothing is ever fetched. */
#ifndef WICK_SYMBOLIZE_SCRIPT_URLS_H
#define WICK_SYMBOLIZE_SCRIPT_URLS_H

#include "symbolize/script/script_text.h"

/* The URL in the text's last sourceMappingURL comment, or NULL. The caller frees it. */
char *map_url_in(const struct script_text *text, bool must_end_text);

/* What a data: URL holds. The bytes are NULL if it is not valid. */
struct script_text data_url_content(const char *url);

bool url_is_remote(const char *url);

/* base is the path of the file that has the URL. The result, which the caller frees, is a URL again
 * if it stands for no local file. Paths are sought inside root_fd unless that is -1. */
char *url_to_path(const char *url, const char *base, int root_fd);

#endif
