#include "export/formats/html/block.h"

#include "common/macros.h"

#include <libdeflate.h>
#include <resolv.h>

enum { MAX_NUMBER_BYTES = 10, BYTES_PER_LINE = 3072, FASTEST_LEVEL = 1 };

static void add_number(struct html_block *block, uint64_t number)
{
    vector_reserve(&block->bytes, block->bytes.count + MAX_NUMBER_BYTES);
    unsigned char *next = block->bytes.items + block->bytes.count;
    uint64_t zigzag = number << 1 ^ -(number >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7)
        *next++ = zigzag | 0x80;
    *next++ = zigzag;
    block->bytes.count = next - block->bytes.items;
}

static void add_texts(struct html_block *block, const struct string_table *strings)
{
    for (size_t id = 0; id < strings->strings.count; id++) {
        const char *string = strings->strings.items[id];
        size_t size = strlen(string) + 1;
        vector_reserve(&block->bytes, block->bytes.count + size);
        memcpy(block->bytes.items + block->bytes.count, string, size);
        block->bytes.count += size;
    }
}

void html_block_add_strings(struct html_block *block, const struct string_table *strings,
                            const struct string_table *more)
{
    add_number(block, strings->strings.count + (more ? more->strings.count : 0));
    add_texts(block, strings);
    if (more)
        add_texts(block, more);
}

void html_block_add_table(struct html_block *block, const struct html_layout *layout,
                          const void *rows, size_t count)
{
    add_number(block, count);
    for (const struct html_column *column = layout->columns; column->size; column++) {
        uint64_t previous = 0;
        for (size_t row = 0; row < count; row++) {
            const void *field = (const char *)rows + row * layout->row_size + column->offset;
            uint64_t number = 0;
            if (column->size == sizeof number)
                memcpy(&number, field, sizeof number); /* it may be a double */
            else
                number = *(const uint32_t *)field;
            add_number(block, number - previous);
            previous = column->delta ? number : 0;
        }
    }
}

static void write_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    char line[BYTES_PER_LINE / 3 * 4 + 1];
    for (size_t done = 0; done < size; done += BYTES_PER_LINE) {
        b64_ntop(bytes + done, MIN(size - done, (size_t)BYTES_PER_LINE), line, sizeof line);
        fprintf(out, "%s\n", line);
    }
}

int html_block_write(struct html_block *block, const char *start, int version, FILE *out,
                     struct error *error)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    size_t size = block->bytes.count, room = libdeflate_zlib_compress_bound(NULL, size);
    unsigned char *packed = xmalloc(room);
    size_t packed_size =
        compressor ? libdeflate_zlib_compress(compressor, block->bytes.items, size, packed, room)
                   : 0;
    libdeflate_free_compressor(compressor);
    vector_free(&block->bytes);
    if (packed_size) {
        fprintf(out, "%s data-version=\"%d\" data-size=\"%zu\">\n", start, version, size);
        write_base64(out, packed, packed_size);
        fputs("</script>\n", out);
    }
    free(packed);
    return packed_size ? 0 : fail(error, "there is too little memory to compress the profile");
}
