/* The formats that wick writes. To add one, put its writer in a file in export/formats, or in
 * export/diff/formats for a comparison, and name it in a row here. export/export.h declares the
 * writers from this table; the library uses only the endings. */
#ifndef WICK_COMMON_OUTPUT_FORMATS_H
#define WICK_COMMON_OUTPUT_FORMATS_H

/* A row has the ending, another name for --format, the writer of a profile, and that of a
 * comparison if there is one. An ending comes before any shorter one that it ends with. */
#define OUTPUT_FORMATS(ROW)                                            \
    ROW(".html", NULL, html_write, diff_write_html)                    \
    ROW(".folded", NULL, collapsed_write)                              \
    ROW(".collapsed", NULL, collapsed_write)                           \
    ROW(".pb.gz", "pprof", pprof_write)                                \
    ROW(".svg", NULL, svg_write, diff_write_svg)                       \
    ROW(".speedscope.json", "speedscope", speedscope_write)            \
    ROW(".txt", "text", text_write, diff_write_text)                   \
    ROW(".md", "markdown", markdown_write, diff_write_markdown)        \
    ROW(".samples.json", "samples", samples_json_write)                \
    ROW(".bencher.json", "bencher", bencher_write, diff_write_bencher) \
    ROW(".json", NULL, json_write, diff_write_json)

#endif
