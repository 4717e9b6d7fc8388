/* The versions of CRuby whose layout the agent knows; see host/ruby/signal/layout.h. */
#ifndef WICK_COMMON_RUBY_VERSIONS_H
#define WICK_COMMON_RUBY_VERSIONS_H

#include <stdbool.h>

#define KNOWN_RUBY_VERSIONS "3.1 to 4.0"

/* Takes ruby_api_version. */
static inline bool ruby_version_is_known(const int version[2])
{
    return (version[0] == 3 && version[1] >= 1) || (version[0] == 4 && version[1] == 0);
}

#endif
