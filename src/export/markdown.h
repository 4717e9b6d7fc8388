/* The summary and the top functions in Markdown, sized for a comment on a pull request. */
#ifndef WICK_EXPORT_MARKDOWN_H
#define WICK_EXPORT_MARKDOWN_H

#include "export/export.h"

profile_writer markdown_write;

#endif
