/* Reads back the profile that one of wick's pages holds. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/formats/html/tables.h"
#include "import/limits.h"
#include "profile/html_layout.h"
#include "profile/metrics.h"

#include <ctype.h>
#include <resolv.h>
#include <zlib.h>

static const char *find(const char *start, const char *end, const char *wanted)
{
    return start ? memmem(start, end - start, wanted, strlen(wanted)) : NULL;
}

bool html_recognize(const char *start, size_t size)
{
    /* A frame in collapsed stacks may have any name, so the signature alone is not enough. */
    const char *end = start + size, *first = start;
    while (first < end && isspace((unsigned char)*first))
        first++;
    return end - first >= 2 && memcmp(first, "<!", 2) == 0 && find(first, end, HTML_SIGNATURE);
}

/* The tag ends in '>', where strtoull stops at the latest. Returns 0 if there is no number. */
static uint64_t attribute(const char *tag, const char *tag_end, const char *prefix)
{
    const char *found = find(tag, tag_end, prefix);
    return found ? strtoull(found + strlen(prefix), NULL, 10) : 0;
}

/* Returns size bytes, or NULL if the text holds anything else. */
static unsigned char *unpack(const char *text, size_t length, size_t size)
{
    char *base64 = xmemdup(text, length, length + 1);
    unsigned char *packed = xmalloc(length), *bytes = xmalloc(size);
    int packed_size = b64_pton(base64, packed, length);
    free(base64);
    uLongf unpacked_size = size;
    if (packed_size < 0 || uncompress(bytes, &unpacked_size, packed, packed_size) != Z_OK ||
        unpacked_size != size) {
        free(bytes);
        bytes = NULL;
    }
    free(packed);
    return bytes;
}

int html_read(struct profile *profile, struct input *input, const struct import_options *options,
              struct error *error)
{
    if (input_read_all(input, MAX_WHOLE_SIZE, error) < 0)
        return -1;
    const char *end = input->bytes + input->size;
    const char *tag = find(input->bytes, end, HTML_PROFILE_START);
    const char *tag_end = find(tag, end, ">");
    const char *data_end = find(tag_end, end, "</script>");
    if (!data_end)
        return fail(error, "the page is truncated: its profile is %s",
                    tag ? "cut short" : "missing");

    uint64_t version = attribute(tag, tag_end, " data-version=\"");
    uint64_t unpacked_size = attribute(tag, tag_end, " data-size=\"");
    size_t length = data_end - (tag_end + 1);
    if (version > HTML_VERSION)
        return fail(error, "the page was written by a newer wick: upgrade to read it");
    uint64_t limit = MIN(FREE_EXPANSION + MAX_EXPANSION_RATIO * length, (size_t)MAX_WHOLE_SIZE);
    if (unpacked_size > limit || length > limit)
        return fail(error, "the page's profile unpacks to more than the limit of %d MiB",
                    (int)(limit / MIB));

    unsigned char *bytes = version ? unpack(tag_end + 1, length, unpacked_size) : NULL;
    if (!bytes)
        return fail(error, "the page is damaged: its profile cannot be decompressed");
    int status = html_read_tables(profile, bytes, unpacked_size, (int)version, error);
    free(bytes);
    return status == 0 && options->value_type
               ? profile_lead_with_metric(profile, options->value_type, error)
               : status;
}
