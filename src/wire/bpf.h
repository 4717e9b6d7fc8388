#ifndef WICK_WIRE_BPF_H
#define WICK_WIRE_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>

/* Returns what a seccomp filter would answer to a call; "kill" if the program is not valid. */
uint32_t bpf_run(const struct sock_filter *code, unsigned length, const struct seccomp_data *call);

#endif
