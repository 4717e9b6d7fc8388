/* POST through libcurl, which is loaded on demand: linked, it would slow every start of wick. */
#ifndef WICK_PUSH_HTTP_H
#define WICK_PUSH_HTTP_H

#include "common/push_settings.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct http_client;

struct http_request {
    char *url;
    char *parameters[8]; /* name=value, not yet escaped; ends with NULL */
    char *body;
    size_t size, plain_size; /* the second is of the body unpacked */
};

enum http_outcome { HTTP_ACCEPTED, HTTP_TRY_AGAIN, HTTP_REFUSED };

/* A transfer is abandoned at *deadline_ns, on CLOCK_MONOTONIC. NULL on failure. */
struct http_client *http_client_new(const struct push_settings *settings,
                                    _Atomic int64_t *deadline_ns, struct error *error);
void http_client_free(struct http_client *client);

enum http_outcome http_post(struct http_client *client, const struct http_request *request,
                            struct error *error);

/* The last answer's Retry-After, or 0. */
int64_t http_asked_pause_ns(struct http_client *client);

/* Visits a list such as "a=1, b=x%2Cy", or NULL. Needs a client to have been made. */
void http_each_pair(const char *list, void (*visit)(const char *key, const char *value, void *data),
                    void *data);

/* A stream that has filled in the body once it is closed. */
FILE *http_request_open(struct http_request *request);

void http_request_free(struct http_request *request);

#endif
