/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_EVLIST_OPEN_AHEAD_H
#define __PERF_EVLIST_OPEN_AHEAD_H

#include <stdbool.h>

struct evlist;
struct evsel;

/* For the loop that opens an evlist, which must end with evlist__discard_ahead() */
void evlist__open_ahead(struct evlist *evlist, struct evsel *next, int row, int *nr_jobs);
bool evlist__discard_ahead(struct evlist *evlist);

/* For evsel.c */
bool evsel__has_ahead(struct evsel *evsel);
int evsel__take_ahead(struct evsel *evsel, int row);
bool evsel__failed_beside_ahead(struct evsel *evsel, int error);

#endif /* __PERF_EVLIST_OPEN_AHEAD_H */
