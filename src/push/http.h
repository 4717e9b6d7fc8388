/* POST through libcurl, which is loaded on demand: linked, it would slow every start of wick. */
#ifndef WICK_PUSH_HTTP_H
#define WICK_PUSH_HTTP_H

#include "common/push_settings.h"

#include <stddef.h>
#include <stdint.h>

struct http_client;

struct http_request {
    char *url;
    char *parameters[8]; /* name=value, not yet escaped; ends with NULL */
    char *body;
    size_t size;
};

enum http_outcome { HTTP_ACCEPTED, HTTP_TRY_AGAIN, HTTP_REFUSED };

/* A transfer is abandoned at *deadline_ns, on CLOCK_MONOTONIC. NULL on failure. */
struct http_client *http_client_new(const struct push_settings *settings,
                                    _Atomic int64_t *deadline_ns, struct error *error);
void http_client_free(struct http_client *client);

enum http_outcome http_post(struct http_client *client, const struct http_request *request,
                            struct error *error);
void http_request_free(struct http_request *request);

#endif
