#include "collect/launches.h"

enum { MAX_LAUNCHES = 1 << 22, MAX_NAMES = 4096, MAX_NAME_BYTES = 63, MAX_LISTED = 8 };

struct launch {
    uint32_t pid;
    int32_t unanswered;
    const char *name;
};

struct launches launches_new(void)
{
    return (struct launches){.by_pid = TABLE_MAP(struct launch, unanswered)};
}

void launches_free(struct launches *launches)
{
    table_clear(&launches->by_pid);
    string_table_free(&launches->names);
}

void launches_count(struct launches *launches, uint32_t pid, const char *name)
{
    if (launches->by_pid.count == MAX_LAUNCHES)
        return;
    uint32_t id = table_intern(&launches->by_pid, &(struct launch){.pid = pid});
    struct launch *launch = table_at(&launches->by_pid, id);
    launch->unanswered = (int32_t)((uint32_t)launch->unanswered + (name ? 1 : -1));
    if (name && *name && launches->names.strings.count < MAX_NAMES) {
        id = string_table_intern(&launches->names, name, MAX_NAME_BYTES);
        launch->name = launches->names.strings.items[id];
    }
}

char *launches_list_missing(const struct launches *launches, const char **first)
{
    const char *listed[MAX_LISTED];
    size_t count = 0;
    char *list = NULL;
    for (uint32_t id = 0; id < launches->by_pid.count && count < MAX_LISTED; id++) {
        const struct launch *launch = table_at(&launches->by_pid, id);
        bool is_news = launch->unanswered > 0 && launch->name;
        for (size_t i = 0; i < count; i++)
            is_news &= listed[i] != launch->name;
        if (is_news) {
            list = list ? reconcat(list, list, ", ", launch->name, NULL) : xstrdup(launch->name);
            listed[count++] = launch->name;
        }
    }
    *first = count ? listed[0] : NULL;
    return list;
}
