/* Takes two mutexes in both orders, which ThreadSanitizer reports. */
#include <pthread.h>

static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

int main(void)
{
    static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
    lock_both(&one, &other);
    lock_both(&other, &one);
    return 0;
}
