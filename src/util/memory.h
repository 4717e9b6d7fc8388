/* The worker allocates through libiberty's xmalloc family, which exits when memory runs out. */
#ifndef WICK_UTIL_MEMORY_H
#define WICK_UTIL_MEMORY_H

/* Keeps libiberty from declaring these again, differently. */
#define HAVE_DECL_BASENAME 1
#define HAVE_DECL_ASPRINTF 1
#define HAVE_DECL_VASPRINTF 1

#include <libiberty/libiberty.h>
#include <stdlib.h>

#endif
