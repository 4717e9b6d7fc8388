/* The x86 code of an errand. */
#ifndef WICK_TRACE_ERRAND_CODE_H
#define WICK_TRACE_ERRAND_CODE_H

#include "trace/errand.h"

/* Fills in errand->text.code and .pc, from the errand's registers and addresses. */
void errand_write_code(struct errand *errand);

#endif
