/* Built as libjvm.so: a VM that starts a thread as HotSpot does, but has none of its tables. */
#include <pthread.h>

int main(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    for (volatile int i = 0; i < 100000000; i++)
        continue;
    return 0;
}
