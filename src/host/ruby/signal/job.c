#include "host/ruby/signal/job.h"

#include "host/ruby/signal/native_part.h"
#include "host/signal/runtime.h"

#include <limits.h>

enum { PATIENCE_TICKS = 8 };

/* Before 3.3, adding a job while the queue is being emptied can mix up two jobs. So a thread
 * without the GVL leaves it to the holder, until it seems that there is none. */
static bool may_touch_queue(struct thread *thread, uint64_t leaf_word)
{
    static _Atomic uint32_t declined;
    if (word_is_in_function(&thread->walk, leaf_word, (uintptr_t)ruby.flush_jobs))
        return false;
    if (!ruby.ruby_thread_has_gvl_p() && ++declined < PATIENCE_TICKS)
        return false;
    declined = 0;
    return true;
}

void job_post(void)
{
    static _Atomic unsigned handle = UINT_MAX;
    if (!ruby.trigger_job) {
        ruby.register_job(0, ruby.job, NULL);
        return;
    }
    if (handle == UINT_MAX) /* which is also what a failure gives */
        handle = ruby.preregister_job(0, ruby.job, NULL);
    if (handle != UINT_MAX)
        ruby.trigger_job(handle);
}

void job_request(struct thread *thread, uint64_t leaf_word)
{
    if (ruby.trigger_job || may_touch_queue(thread, leaf_word))
        job_post();
}
