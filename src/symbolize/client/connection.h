/* Gets queries answered by the process for one set of rights, and replaces it when it fails. */
#ifndef WICK_SYMBOLIZE_CONNECTION_H
#define WICK_SYMBOLIZE_CONNECTION_H

#include "symbolize/client/state.h"

/* Finds or makes the connection. No process is started yet. */
struct connection *connection_for(struct symbolizer *symbolizer, const struct rights *rights);
void connection_free(struct connection *connection);

/* Returns whether a process is running now. */
bool connection_start(struct connection *connection);
void connection_stop(struct connection *connection);

/* Takes over the label. Removing a subject first answers all queries, which may refer to it. */
void connection_add(struct connection *connection, struct subject *subject, char *label,
                    int root_fd);
void connection_remove(struct subject *subject);

/* A query that cannot be answered leaves its result as it was. */
void connection_flush(struct connection *connection);

#endif
