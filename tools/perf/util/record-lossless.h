/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RECORD_LOSSLESS_H
#define __PERF_RECORD_LOSSLESS_H

#include <linux/types.h>

struct evlist;
struct record_opts;
union perf_event;

/* How often and for how long traced tasks waited, and how often they gave up */
struct record_stalls {
	unsigned long nr, nr_timeouts;
	u64 ns;
};

int record_lossless__options(struct evlist *evlist, struct record_opts *opts);
int record_lossless__opened(struct evlist *evlist);

void record_stalls__add(struct record_stalls *stalls, const union perf_event *event);
void record_stalls__print(const struct record_stalls *stalls);

#endif /* __PERF_RECORD_LOSSLESS_H */
