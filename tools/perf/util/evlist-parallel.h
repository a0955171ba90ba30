/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_EVLIST_PARALLEL_H
#define __PERF_EVLIST_PARALLEL_H

#include <stdbool.h>

struct evlist;
struct evsel;

enum evlist_fd_op {
	EVLIST_FD_ENABLE,
	EVLIST_FD_DISABLE,
	EVLIST_FD_CLOSE,
};

typedef bool (*evsel_filter_t)(struct evsel *evsel, void *data);

bool evlist__apply_in_parallel(struct evlist *evlist, enum evlist_fd_op op,
			       evsel_filter_t filter, void *data);
bool evsel__may_have_lost_samples(struct evsel *evsel);

#endif /* __PERF_EVLIST_PARALLEL_H */
