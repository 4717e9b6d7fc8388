/* What memory profiles need to know of PHP. */
#ifndef WICK_HOST_PHP_HEAP_H
#define WICK_HOST_PHP_HEAP_H

/* For a recording that has begun. */
void php_follow_heap(void);

#endif
