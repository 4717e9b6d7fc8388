/* Tells apart the functions that Python compiled from strings, which all have a file such as
 * "<string>". All of this may fault. */
#ifndef WICK_HOST_PYTHON_SIGNAL_STRING_CODE_H
#define WICK_HOST_PYTHON_SIGNAL_STRING_CODE_H

#include "host/signal/runtime.h"

bool is_file_of_string(struct wide_text file);

/* As function_name_in_script. frame is the one that runs the code, or 0 if it is suspended. */
uint32_t string_function_name(uint64_t code, uint64_t frame, struct wide_text name,
                              struct wide_text file);

#endif
