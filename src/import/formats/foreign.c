/* Files that people may well try, but that hold nothing that wick can read. */
#include "import/readers.h"

#include "common/macros.h"
#include "util/text.h"

/* What to say of the file, or NULL. */
static const char *explain(const char *start, size_t size)
{
    static const struct {
        const char *signature, *message;
    } known[] = {
        {"\xff\xfe", "the text is in UTF-16 or UTF-32; convert it to UTF-8"},
        {"\xfe\xff", "the text is in UTF-16; convert it to UTF-8"},
        {"\x04\x08{", "this is a Ruby Marshal dump; convert it with 'stackprof --json'"},
        {"PERFILE2", "this is a perf.data file; give wick the output of 'perf script'"},
        {"# callgrind format", "wick does not read this, which is Callgrind's output"},
        {"version: 1\ncreator: ", "wick does not read this, which is Callgrind's output"},
        {"desc: ", "wick does not read this, which is Massif's or Cachegrind's output"},
        {"gmon\1", "wick does not read this, which is gprof's gmon.out"},
        {"heap_v2/", "this is a jemalloc heap profile; convert it with 'jeprof --collapsed'"},
        {"--- contention", "this is a contention profile as text; convert it with 'pprof -proto'"},
        {"--- mutex", "this is a mutex profile as text; convert it with 'pprof -proto'"},
        {"goroutine profile: total ", "this is Go's text form; fetch the profile without 'debug'"},
        {"Nettrace",
         "this is a .NET trace; convert it with 'dotnet-trace convert --format speedscope'"},
        {"JAVA PROFILE", "wick does not read this, which is an HPROF heap dump"},
        {"v8-version,", "wick does not read this, which is " V8_LOG},
        {"shared-library,", "wick does not read this, which is " V8_LOG},
        {"\xfb\xa9\3", "wick does not read this, which is Python's pstats"},
        {"\xfb)\3", "wick does not read this, which is Python's pstats"},
        {"\177ELF", "this is a program, not a profile; try 'wick record'"},
        {GZIP_SIGNATURE, "the file is gzipped twice; unpack it once"},
        {"\x28\xb5\x2f\xfd", "the file is packed by zstd; unpack it first"},
        {"\3757zXZ", "the file is packed by xz; unpack it first"},
        {"BZh91AY", "the file is packed by bzip2; unpack it first"},
        {"PK\3\4", "this is a zip archive; unpack it first"},
        {"<?xml", "this is SVG or other XML, from which no profile can be read back"},
        {"<!DOCTYPE html", "this page holds no profile written by wick"},
        {"<!doctype html", "this page holds no profile written by wick"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strncmp(start, known[i].signature, strlen(known[i].signature)) == 0)
            return known[i].message;
    int length = 0;
    sscanf(start, "goroutine %*u [%*[^]\n]]:%*1[\n]%n", &length);
    if (length)
        return "this is Go's text form; fetch the profile without 'debug'";
    sscanf(start, " [ { \"%n", &length);
    if (length)
        return "wick does not read this, which seems to be " CHROME_TRACE;
    const char *second = start + strcspn(start, "\n");
    if (starts_with(second, "\n\t") && strspn(second + 2, " 0123456789abcdef") > 16 &&
        second[17] != ' ' && second[18] == ' ' && !perf_script_recognize(start, size))
        return "this seems to be from 'perf script -F', and needs the field time or event";
    if (size >= 4 && !start[0] != !start[1] && !start[0] == !start[2] && !start[1] == !start[3])
        return "the text seems to be in UTF-16; convert it to UTF-8";
    return NULL;
}

bool foreign_recognize(const char *start, size_t size)
{
    return explain(start, size);
}

int foreign_refuse(struct profile *profile, struct input *input,
                   const struct import_options *options, struct error *error)
{
    return fail(error, "%s", explain(input->bytes, input->size));
}
