#include "push/http.h"

#include "common/macros.h"
#include "otlp.pb-c.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>

enum { CONNECT_SECONDS = 5, TRANSFER_SECONDS = 20, MAX_PAUSE_SECONDS = 3600 };
enum { MAX_ANSWER_BYTES = 64 << 10 };

static struct {
    __typeof__(&curl_easy_init) easy_init;
    __typeof__(&curl_easy_setopt) easy_setopt;
    __typeof__(&curl_easy_perform) easy_perform;
    __typeof__(&curl_easy_getinfo) easy_getinfo;
    __typeof__(&curl_easy_strerror) easy_strerror;
    __typeof__(&curl_easy_cleanup) easy_cleanup;
    __typeof__(&curl_easy_unescape) easy_unescape;
    __typeof__(&curl_free) free;
    __typeof__(&curl_slist_append) slist_append;
    __typeof__(&curl_slist_free_all) slist_free_all;
    __typeof__(&curl_url) url;
    __typeof__(&curl_url_set) url_set;
    __typeof__(&curl_url_cleanup) url_cleanup;
} curl;

struct http_client {
    CURL *handle;
    struct curl_slist *headers;
    _Atomic int64_t *deadline_ns;
    bool is_otlp;
    size_t answer_size;
    char answer[MAX_ANSWER_BYTES + 1]; /* the start of the response, and a NUL */
};

static bool load_libcurl(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
#define LOAD(name) (curl.name = dlsym(library, "curl_" #name))
    return library && LOAD(easy_init) && LOAD(easy_setopt) && LOAD(easy_perform) &&
           LOAD(easy_getinfo) && LOAD(easy_strerror) && LOAD(easy_cleanup) && LOAD(easy_unescape) &&
           LOAD(free) && LOAD(slist_append) && LOAD(slist_free_all) && LOAD(url) && LOAD(url_set) &&
           LOAD(url_cleanup);
}

static size_t keep_answer(char *bytes, size_t one, size_t size, void *data)
{
    struct http_client *client = data;
    size_t kept = MIN(size, MAX_ANSWER_BYTES - client->answer_size);
    memcpy(client->answer + client->answer_size, bytes, kept);
    client->answer[client->answer_size += kept] = '\0';
    return size;
}

static int is_past_deadline(void *data, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    return clock_ns(CLOCK_MONOTONIC) >= *((struct http_client *)data)->deadline_ns;
}

static void add_header(struct http_client *client, const char *start, const char *value)
{
    char *header = concat(start, value, NULL);
    client->headers = curl.slist_append(client->headers, header);
    free(header);
}

void http_each_pair(const char *list, void (*visit)(const char *key, const char *value, void *data),
                    void *data)
{
    char *copy = xstrdup(list ?: ""), *rest = copy;
    for (char *pair; (pair = strsep(&rest, ","));) {
        char *key = trimmed(strsep(&pair, "="));
        char *value = pair ? curl.easy_unescape(NULL, trimmed(pair), 0, NULL) : NULL;
        if (value)
            visit(key, value, data);
        curl.free(value);
    }
    free(copy);
}

static void add_users_header(const char *key, const char *value, void *client)
{
    char *start = concat(key, ": ", NULL);
    add_header(client, start, value);
    free(start);
}

static void follow_otlp_settings(struct http_client *client, const struct otlp_settings *otlp)
{
    client->is_otlp = true;
    http_each_pair(otlp->headers, add_users_header, client);
    if (otlp->is_gzipped)
        add_header(client, "Content-Encoding: ", "gzip");
    if (otlp->certificate)
        curl.easy_setopt(client->handle, CURLOPT_CAINFO, otlp->certificate);
    curl.easy_setopt(client->handle, CURLOPT_SSLCERT, otlp->client_certificate);
    curl.easy_setopt(client->handle, CURLOPT_SSLKEY, otlp->client_key);
    if (otlp->timeout)
        curl.easy_setopt(client->handle, CURLOPT_TIMEOUT_MS, strtol(otlp->timeout, NULL, 10));
}

struct http_client *http_client_new(const struct push_settings *settings,
                                    _Atomic int64_t *deadline_ns, struct error *error)
{
    CURL *handle = load_libcurl() ? curl.easy_init() : NULL;
    if (!handle) {
        fail(error, "push needs libcurl 7.62 or later: %s", dlerror() ?: "it failed to start");
        return NULL;
    }
    struct http_client *client = xmalloc(sizeof *client);
    *client = (struct http_client){.handle = handle, .deadline_ns = deadline_ns};
    add_header(client, "Content-Type: ",
               settings->is_otlp ? "application/x-protobuf" : "application/octet-stream");
    if (settings->tenant)
        add_header(client, "X-Scope-OrgID: ", settings->tenant);
    if (settings->token && !settings->user)
        add_header(client, "Authorization: Bearer ", settings->token);
    curl.easy_setopt(handle, CURLOPT_USERNAME, settings->user);
    curl.easy_setopt(handle, CURLOPT_PASSWORD, settings->password);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "wick/" WICK_VERSION);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT, (long)TRANSFER_SECONDS);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, client);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_past_deadline);
    curl.easy_setopt(handle, CURLOPT_XFERINFODATA, client);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (settings->is_otlp)
        follow_otlp_settings(client, &settings->otlp);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, client->headers);
    return client;
}

void http_client_free(struct http_client *client)
{
    curl.easy_cleanup(client->handle);
    curl.slist_free_all(client->headers);
    free(client);
}

static CURLcode perform(struct http_client *client, const struct http_request *request)
{
    if (is_past_deadline(client, 0, 0, 0, 0))
        return CURLE_ABORTED_BY_CALLBACK;
    CURLU *url = curl.url();
    bool is_valid = curl.url_set(url, CURLUPART_URL, request->url, 0) == CURLUE_OK;
    for (char *const *parameter = request->parameters; *parameter; parameter++)
        curl.url_set(url, CURLUPART_QUERY, *parameter, CURLU_APPENDQUERY | CURLU_URLENCODE);
    client->answer[client->answer_size = 0] = '\0';
    curl.easy_setopt(client->handle, CURLOPT_CURLU, url);
    curl.easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
    curl.easy_setopt(client->handle, CURLOPT_POSTFIELDS, request->body);
    CURLcode code = is_valid ? curl.easy_perform(client->handle) : CURLE_URL_MALFORMAT;
    curl.url_cleanup(url);
    return code;
}

/* A login page or a web application at the wrong address answers 200 too. */
static enum http_outcome refuse_other_server(struct error *error)
{
    fail(error, "the answer is not that of a server for profiles; check the URL");
    return HTTP_REFUSED;
}

static enum http_outcome read_pyroscope_success(const struct http_client *client,
                                                struct error *error)
{
    bool is_page = client->answer[strspn(client->answer, " \t\r\n")] == '<';
    return is_page ? refuse_other_server(error) : HTTP_ACCEPTED;
}

/* OTLP rejects a profile in the body of a success, and forbids sending it again. */
static enum http_outcome read_otlp_success(const struct http_client *client, struct error *error)
{
    Otlp__Response *response =
        otlp__response__unpack(NULL, client->answer_size, (const uint8_t *)client->answer);
    if (!response)
        return refuse_other_server(error);
    const Otlp__PartialSuccess *partial = response->partial_success;
    bool is_rejected = partial && partial->rejected_profiles > 0;
    if (is_rejected)
        fail(error, "the server rejected it%s%s", *partial->reason ? ": " : "", partial->reason);
    else if (partial && *partial->reason)
        text_report("the server took a profile, but warns: ", partial->reason);
    otlp__response__free_unpacked(response, NULL);
    return is_rejected ? HTTP_REFUSED : HTTP_ACCEPTED;
}

static void explain_status(const struct http_client *client, long status, struct error *error)
{
    Otlp__Failure *failure =
        client->is_otlp
            ? otlp__failure__unpack(NULL, client->answer_size, (const uint8_t *)client->answer)
            : NULL;
    const char *reason = failure && *failure->reason ? failure->reason : client->answer;
    fail(error, "the server answered %ld %.*s", status, (int)MIN(strcspn(reason, "\r\n"), 255),
         reason);
    otlp__failure__free_unpacked(failure, NULL);
}

int64_t http_asked_pause_ns(struct http_client *client)
{
    curl_off_t seconds = 0; /* which it stays with a libcurl before 7.66 */
    curl.easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    return MIN(MAX(seconds, 0), MAX_PAUSE_SECONDS) * NS_PER_S;
}

enum http_outcome http_post(struct http_client *client, const struct http_request *request,
                            struct error *error)
{
    CURLcode code = perform(client, request);
    if (code != CURLE_OK) {
        fail(error, "%s",
             code == CURLE_ABORTED_BY_CALLBACK ? "the server had not taken it when wick ended"
                                               : curl.easy_strerror(code));
        return code == CURLE_URL_MALFORMAT ? HTTP_REFUSED : HTTP_TRY_AGAIN;
    }
    long status = 0;
    curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2)
        return client->is_otlp ? read_otlp_success(client, error)
                               : read_pyroscope_success(client, error);
    explain_status(client, status, error);
    /* Pyroscope answers 422 to all that it refuses, even if only for the moment. */
    bool is_passing = client->is_otlp
                          ? status >= 502 && status <= 504
                          : status >= 500 || status == 408 || strstr(client->answer, "rate limit");
    return is_passing || status == 429 ? HTTP_TRY_AGAIN : HTTP_REFUSED;
}

FILE *http_request_open(struct http_request *request)
{
    FILE *body = open_memstream(&request->body, &request->size);
    if (!body)
        xmalloc_failed(BUFSIZ);
    return body;
}

void http_request_free(struct http_request *request)
{
    for (char **parameter = request->parameters; *parameter; parameter++)
        free(*parameter);
    free(request->url);
    free(request->body);
}
