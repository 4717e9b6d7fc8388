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

void request_list_free(request_list *requests);

#endif
