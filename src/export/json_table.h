/* The summary and the table of functions as JSON, for scripts. */
#ifndef WICK_EXPORT_JSON_TABLE_H
#define WICK_EXPORT_JSON_TABLE_H

#include "export/export.h"

profile_writer json_table_write;

#endif
