/* Cuts a profile into requests that a server with Pyroscope's default limits takes. */
#ifndef WICK_PUSH_PARTS_H
#define WICK_PUSH_PARTS_H

#include "profile/profile.h"
#include "push/http.h"

typedef VECTOR(struct http_request) request_list;

/* The part has one metric and some samples, and may be added to. program names the service unless
 * the user has. */
typedef struct http_request request_maker(const struct push_settings *settings,
                                          struct profile *part, const char *program);

/* Empty if the profile is. */
request_list requests_for(const struct profile *profile, bool with_threads,
                          const struct push_settings *settings, request_maker *make);

struct period_type {
    const char *name, *unit;
};

/* A server files a profile under the names of its value and of this, and queries use both. */
struct period_type period_type_of(const struct profile *part);

void request_list_free(request_list *requests);

#endif
