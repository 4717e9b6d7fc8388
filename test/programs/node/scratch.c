/* An addon whose one function allocates large blocks far more quickly than they can be sampled. */
#include <stdlib.h>

int napi_create_function(void *env, const char *name, size_t length,
                         void *(*callback)(void *env, void *info), void *data, void **result);
void *napi_register_module_v1(void *env, void *exports);

static void *volatile last;

static void *scratch(void *env, void *info)
{
    for (int i = 0; i < 10; i++)
        free(last = malloc(4 << 20));
    return NULL;
}

void *napi_register_module_v1(void *env, void *exports)
{
    void *function = NULL;
    napi_create_function(env, "", 0, scratch, NULL, &function);
    return function;
}
