/* Writes the next round of requests, for a process that may know none of the subjects yet. */
#ifndef WICK_SYMBOLIZE_ROUNDS_H
#define WICK_SYMBOLIZE_ROUNDS_H

#include "symbolize/client/state.h"

/* Fills connection->bytes and fds with as many unanswered queries as fit, and sets sent_count. */
void round_compose(struct connection *connection, struct fd_list *fds);

#endif
