/* wick: a sampling CPU profiler for Linux. Link with -lwick, or load libwick.so with dlopen.
 *
 * Every function may be called from any thread, but not from a signal handler. Those that return
 * int give 0, or -1 with the reason in wick_error(). */
#ifndef WICK_H
#define WICK_H

#ifdef __cplusplus
extern "C" {
#endif

/* Starts sampling every thread of this process. options is "key=value,..." as in WICK_OPTIONS,
 * or NULL for the defaults.
 *
 * Under `wick record` or LD_PRELOAD a recording is already running, and its sampling options stay.
 * This then resumes it if it was paused. wick_stop writes the part between the two calls to the
 * outputs named here, if any, and leaves it running or paused as it was before. */
int wick_start(const char *options);

/* Stops sampling, and returns once the outputs are written. The exit of the process that started
 * does the same. In a forked child it stops that process alone. */
int wick_stop(void);

/* While paused, the CPU time of this process is left out of the profile. */
int wick_pause(void);
int wick_resume(void);

/* Writes the profile so far, in the format that the path's ending names. Sampling goes on. */
int wick_write(const char *path);

/* Attaches a label to the calling thread's samples from now on; a NULL value removes it. Both
 * strings are copied. A thread has up to 8 labels, with keys of up to 31 bytes and values of up
 * to 127. Works whether or not a recording is running. */
int wick_set_label(const char *key, const char *value);

/* Why the calling thread's last failed call failed. Valid until its next one. */
const char *wick_error(void);

#ifdef __cplusplus
}
#endif

#endif
