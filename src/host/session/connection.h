/* Opens and closes the channel, and with it starts and stops sampling. */
#ifndef WICK_HOST_SESSION_CONNECTION_H
#define WICK_HOST_SESSION_CONNECTION_H

#include "common/options.h"
#include "wire/host_calls.h"
#include "wire/records.h"

/* Joins the session that session_key names. Returns 0 or a negative errno. */
int connection_open(const struct sampling_options *options, bool midway);

/* Stops sampling, and returns once no handler is writing. The ring stays mapped for a request. */
void connection_close(void);

/* may_open_files is false if the child shares its parent's descriptors. Returns false if
 * the child is being traced, and must leave the recording. */
bool connection_follow_fork(bool may_open_files);

/* Whether the tracer of this process belongs to the recording. It would see a stop for each tick.
 */
bool is_traced_from_within(struct own_status status);

enum clocks_reason { CLOCKS_PAUSE_OR_RESUME, CLOCKS_EXEC, CLOCKS_EXEC_FAILED, CLOCKS_EXIT };
void connection_send_clocks(enum clocks_reason reason);

/* Before a fork: the child may need this ring after its parent has ended. */
void connection_announce_fork(void);

#endif
