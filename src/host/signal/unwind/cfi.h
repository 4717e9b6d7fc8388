/* Runs an unwind entry's call frame instructions (DWARF 5, section 6.4) to get one row. */
#ifndef WICK_HOST_UNWIND_CFI_H
#define WICK_HOST_UNWIND_CFI_H

#include "host/signal/unwind/eh_frame.h"
#include "host/signal/unwind/memory.h"
#include "registers.h"

enum column_kind {
    COLUMN_SAME,
    COLUMN_UNDEFINED,
    COLUMN_AT_OFFSET, /* saved at CFA + value */
    COLUMN_IS_OFFSET,
    COLUMN_IN_REGISTER,
    COLUMN_AT_EXPRESSION, /* value is the expression's address */
    COLUMN_IS_EXPRESSION,
};

struct column {
    uint64_t value;
    uint32_t expression_size;
    uint8_t kind;
    uint8_t base; /* for the CFA alone, which is IS_OFFSET from this register or IS_EXPRESSION */
};

struct cfi_row {
    struct column cfa;
    struct column columns[REGISTER_COUNT];
    uint64_t start, end; /* of the code that it holds for */
    uint8_t return_column;
    bool is_signal_frame;
};

/* Room for DW_CFA_remember_state, which compilers do not nest deeply. Too large for a stack. */
struct cfi_scratch {
    struct cfi_row row, initial, remembered[3];
};

/* Leaves the row in scratch->row. */
bool cfi_compute_row(const struct unwind_entry *entry, uint64_t address,
                     struct cfi_scratch *scratch);

enum cfi_step { CFI_STEPPED, CFI_ROOT, CFI_UNKNOWN_REGISTER, CFI_FAILED };

/* Replaces a frame's registers with its caller's. Changes nothing unless it steps. */
enum cfi_step cfi_apply_row(const struct cfi_row *row, struct registers *registers,
                            struct memory *memory);

#endif
