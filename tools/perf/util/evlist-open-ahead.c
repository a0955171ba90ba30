// SPDX-License-Identifier: GPL-2.0
/*
 * Open the CPU events of a whole evlist ahead of the tool's own loop, on workers.
 *
 * Each CPU goes to one worker, in the order of the evlist, so its context is built
 * just as that loop would build it. A worker stops at its first failure.
 *
 * The loop still visits every event, and does all the logging and every fallback.
 * It takes a descriptor from here only if that was opened with the arguments that
 * it would use itself. At the first that was not, all the rest are closed.
 */

#include "evlist-open-ahead.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>

#include "cgroup.h"
#include "evlist.h"
#include "evsel.h"
#include "perf-sys.h"
#include "workers.h"

/* Each fallback ends a job early. Beyond this many, starting another does not pay. */
#define MAX_SHORT_JOBS	4

/**
 * struct evsel_ahead - what has been opened for an evsel, and not taken yet
 * @attr: what it was opened with
 * @leader: the evsel's leader at that time
 * @fds: for each of its CPUs, a descriptor or -1
 */
struct evsel_ahead {
	struct perf_event_attr attr;
	struct evsel *leader;
	int fds[];
};

static int *ahead_fd(struct evsel *evsel, int row)
{
	return &evsel->ahead->fds[row];
}

static int taken_fd(struct evsel *evsel, int row)
{
	int *fd = evsel->core.fd ? xyarray__entry(evsel->core.fd, row, 0) : NULL;

	return fd ? *fd : -1;
}

static bool is_cpu_event(struct evsel *evsel)
{
	return perf_thread_map__nr(evsel->core.threads) == 1 &&
	       (evsel->cgrp || evsel->core.system_wide ||
		perf_thread_map__pid(evsel->core.threads, 0) == -1) &&
	       !perf_cpu_map__has_any_cpu_or_is_empty(evsel->core.cpus);
}

/* Other events are simply left to the loop. */
static bool needs_system_call(struct evsel *evsel)
{
	return !evsel__is_non_perf_event_open_pmu(evsel) && !evsel__is_retire_lat(evsel);
}

static bool is_suitable(struct evlist *evlist, size_t *nr_calls)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!needs_system_call(evsel))
			continue;

		/* An AUX event needs an owner that stays: see evsel-open-ahead.c */
		if (!is_cpu_event(evsel) || evsel__is_aux_event(evsel) || evsel->bpf_counter ||
		    !perf_cpu_map__equal(evsel->core.cpus, evsel__leader(evsel)->core.cpus))
			return false;

		*nr_calls += perf_cpu_map__nr(evsel->core.cpus);
	}

	return true;
}

static bool is_pending(struct evsel *evsel)
{
	return evsel->supported && !evsel->reset_group && needs_system_call(evsel);
}

static bool open_one(struct evsel *evsel, int row, struct perf_cpu cpu)
{
	/* The kernel writes to it if it objects to its size. */
	struct perf_event_attr attr = evsel->ahead->attr;
	struct evsel *leader = evsel->ahead->leader;
	int group_fd = -1;

	if (leader != evsel) {
		group_fd = leader->ahead ? *ahead_fd(leader, row) : -1;
		group_fd = group_fd < 0 ? taken_fd(leader, row) : group_fd;
		if (group_fd < 0)
			return false;
	}

	*ahead_fd(evsel, row) = sys_perf_event_open(&attr, evsel->cgrp ? evsel->cgrp->fd : -1,
						    cpu.cpu, group_fd, PERF_FLAG_FD_CLOEXEC |
						    (evsel->cgrp ? PERF_FLAG_PID_CGROUP : 0));
	return *ahead_fd(evsel, row) >= 0;
}

static void open_cpu(size_t idx, void *data)
{
	struct evlist *evlist = data;
	struct perf_cpu cpu = perf_cpu_map__cpu(evlist__core(evlist)->all_cpus, idx);
	struct evsel *evsel;

	workers__move_to(cpu);

	evlist__for_each_entry(evlist, evsel) {
		int row = is_pending(evsel) ? perf_cpu_map__idx(evsel->core.cpus, cpu) : -1;

		if (row >= 0 && taken_fd(evsel, row) < 0 && *ahead_fd(evsel, row) < 0 &&
		    !open_one(evsel, row, cpu))
			return;
	}
}

bool evsel__has_ahead(struct evsel *evsel)
{
	if (!evsel->ahead)
		return false;

	for (unsigned int row = 0; row < perf_cpu_map__nr(evsel->core.cpus); row++) {
		if (*ahead_fd(evsel, row) >= 0)
			return true;
	}

	return false;
}

static bool prepare(struct evsel *evsel)
{
	size_t size = perf_cpu_map__nr(evsel->core.cpus) * sizeof(int);

	/* If a fallback has changed it since, the loop will find that out. */
	if (evsel__has_ahead(evsel))
		return true;

	free(evsel->ahead);
	evsel->ahead = malloc(sizeof(*evsel->ahead) + size);
	if (!evsel->ahead)
		return false;

	evsel->ahead->attr = evsel->core.attr;
	evsel->ahead->leader = evsel__leader(evsel);
	memset(evsel->ahead->fds, -1, size);
	return true;
}

/*
 * Call before opening @next on the CPU with index @row, or on all from 0, once the
 * attributes of all evsels are set. @nr_jobs starts as 0.
 */
void evlist__open_ahead(struct evlist *evlist, struct evsel *next, int row, int *nr_jobs)
{
	struct perf_cpu_map *cpus = evlist__core(evlist)->all_cpus;
	unsigned int nr_workers;
	size_t nr_calls = 0;
	struct evsel *evsel;

	if (*nr_jobs > MAX_SHORT_JOBS || !is_pending(next) ||
	    (next->ahead && *ahead_fd(next, row) >= 0))
		return;

	nr_workers = is_suitable(evlist, &nr_calls) ? workers__wanted(nr_calls) : 1;
	if (nr_workers < 2 || perf_cpu_map__nr(cpus) < 2) {
		*nr_jobs = MAX_SHORT_JOBS + 1;
		return;
	}

	++*nr_jobs;
	evlist__for_each_entry(evlist, evsel) {
		if (is_pending(evsel) && !prepare(evsel))
			return;
	}

	workers__run(nr_workers, perf_cpu_map__nr(cpus), open_cpu, evlist);
}

/* Close what has not been taken. Returns whether there was anything. */
bool evlist__discard_ahead(struct evlist *evlist)
{
	struct evsel *evsel;
	bool any = false;

	/* Members first, or closing their leader would make them groups of their own. */
	evlist__for_each_entry_reverse(evlist, evsel) {
		if (!evsel->ahead)
			continue;

		for (unsigned int row = 0; row < perf_cpu_map__nr(evsel->core.cpus); row++) {
			if (*ahead_fd(evsel, row) >= 0) {
				close(*ahead_fd(evsel, row));
				any = true;
			}
		}
		zfree(&evsel->ahead);
	}

	return any;
}

/* Returns the descriptor for the CPU with index @row, or -1 if the caller must open it. */
int evsel__take_ahead(struct evsel *evsel, int row)
{
	int fd = evsel->ahead ? *ahead_fd(evsel, row) : -1;

	if (fd < 0)
		return -1;

	if (evsel->ahead->leader != evsel__leader(evsel) ||
	    memcmp(&evsel->ahead->attr, &evsel->core.attr, sizeof(evsel->core.attr))) {
		evlist__discard_ahead(evsel->evlist);
		return -1;
	}

	*ahead_fd(evsel, row) = -1;
	return fd;
}

/*
 * @evsel has failed to open. Returns true if what was opened ahead may be the
 * cause, as for a lack of descriptors, and has been closed.
 */
bool evsel__failed_beside_ahead(struct evsel *evsel, int error)
{
	bool own_fault = error == ENOENT || error == EOPNOTSUPP || error == EINVAL ||
			 error == EACCES;

	if (!evsel->ahead || (own_fault && !evsel__has_ahead(evsel)))
		return false;

	return evlist__discard_ahead(evsel->evlist);
}
