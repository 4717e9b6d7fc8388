#include "profile/html_layout.h"

const struct html_layout html_layouts[HTML_TABLE_COUNT] = {
    [HTML_HEADER] = {sizeof(struct profile),
                     {
                         HTML_PLAIN(profile, command, HTML_STRINGS),
                         HTML_PLAIN(profile, event, HTML_STRINGS),
                         HTML_PLAIN(profile, engine, HTML_STRINGS),
                         HTML_PLAIN(profile, unit, HTML_NUMBER),
                         HTML_PLAIN(profile, interval, HTML_NUMBER),
                         HTML_PLAIN(profile, start_unix_ns, HTML_NUMBER),
                         HTML_PLAIN(profile, duration_ns, HTML_NUMBER),
                         HTML_PLAIN(profile, time_step_ns, HTML_NUMBER),
                     }},
    [HTML_NOTES] = {sizeof(string_id), {{0, sizeof(string_id), HTML_STRINGS, false}}},
    [HTML_MODULES] = {sizeof(struct module),
                      {
                          HTML_PLAIN(module, path, HTML_STRINGS),
                          HTML_PLAIN(module, build_id, HTML_STRINGS),
                      }},
    [HTML_FUNCTIONS] = {sizeof(struct function),
                        {
                            HTML_DELTA(function, name, HTML_STRINGS),
                            HTML_PLAIN(function, full_name, HTML_STRINGS),
                            HTML_PLAIN(function, file, HTML_STRINGS),
                            HTML_PLAIN(function, module, HTML_MODULES),
                            HTML_PLAIN(function, kind, HTML_NUMBER),
                            HTML_PLAIN(function, start_line, HTML_NUMBER),
                            HTML_PLAIN(function, elf_address, HTML_NUMBER),
                        }},
    [HTML_FRAMES] = {sizeof(struct frame),
                     {
                         HTML_DELTA(frame, function, HTML_FUNCTIONS),
                         HTML_PLAIN(frame, line, HTML_NUMBER),
                         HTML_PLAIN(frame, flags, HTML_NUMBER),
                     }},
    [HTML_STACKS] = {sizeof(struct stack),
                     {
                         HTML_DELTA(stack, caller, HTML_STACKS),
                         HTML_PLAIN(stack, frame, HTML_FRAMES),
                     }},
    [HTML_LABELS] = {sizeof(struct labels),
                     {
                         HTML_PLAIN(labels, rest, HTML_LABELS),
                         HTML_PLAIN(labels, key, HTML_STRINGS),
                         HTML_PLAIN(labels, value, HTML_STRINGS),
                     }},
    [HTML_ORIGINS] = {sizeof(struct origin),
                      {
                          HTML_PLAIN(origin, program, HTML_STRINGS),
                          HTML_PLAIN(origin, thread_name, HTML_STRINGS),
                          HTML_DELTA(origin, pid, HTML_NUMBER),
                          HTML_DELTA(origin, tid, HTML_NUMBER),
                          HTML_PLAIN(origin, labels, HTML_LABELS),
                      }},
    [HTML_SAMPLES] = {sizeof(struct sample),
                      {
                          HTML_DELTA(sample, stack, HTML_STACKS),
                          HTML_PLAIN(sample, origin, HTML_ORIGINS),
                          HTML_DELTA(sample, time_ns, HTML_NUMBER),
                          HTML_PLAIN(sample, value, HTML_NUMBER),
                          HTML_PLAIN(sample, count, HTML_NUMBER),
                      }},
};
