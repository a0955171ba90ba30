// SPDX-License-Identifier: GPL-2.0
/*
 * Enable, disable, read or close the events of an evlist on workers.
 *
 * All the events of one thread on one CPU go to the same worker, in the order
 * of the evlist, so a group sees the same sequence as it would without them.
 */

#include "evlist-parallel.h"

#include <stdlib.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <sys/ioctl.h>

#include "evlist.h"
#include "evsel.h"
#include "workers.h"

/* Moving to a CPU takes about as long as this many IPIs. */
#define CALLS_WORTH_A_MOVE 4

struct fd_job {
	enum evlist_fd_op op;
	struct evsel **evsels;
	int nr_evsels;
	struct perf_cpu_map *cpus;
	int nr_columns;
};

static void apply(enum evlist_fd_op op, struct evsel *evsel, int row, int column)
{
	int *fd = xyarray__entry(evsel->core.fd, row, column);

	if (!fd || *fd < 0)
		return;

	if (op == EVLIST_FD_CLOSE) {
		close(*fd);
		*fd = -1;
	} else {
		ioctl(*fd, op == EVLIST_FD_ENABLE ? PERF_EVENT_IOC_ENABLE :
						    PERF_EVENT_IOC_DISABLE, 0);
	}
}

static void apply_to_thread(size_t column, void *data)
{
	const struct fd_job *job = data;

	for (int i = 0; i < job->nr_evsels; i++) {
		for (int row = 0; row < xyarray__max_x(job->evsels[i]->core.fd); row++)
			apply(job->op, job->evsels[i], row, column);
	}
}

static void apply_to_cpu(size_t idx, void *data)
{
	const struct fd_job *job = data;
	struct perf_cpu cpu = perf_cpu_map__cpu(job->cpus, idx);

	if (job->nr_evsels >= CALLS_WORTH_A_MOVE)
		workers__move_to(cpu);

	for (int i = 0; i < job->nr_evsels; i++) {
		int row = perf_cpu_map__idx(job->evsels[i]->core.cpus, cpu);

		for (int column = 0; row >= 0 && column < job->nr_columns; column++)
			apply(job->op, job->evsels[i], row, column);
	}
}

/* Such as tool events, which have state of their own, or a group with one */
static bool involves_user_space(struct evsel *evsel)
{
	struct evsel *member;

	if (evsel__is_group_leader(evsel)) {
		for_each_group_member(member, evsel) {
			if (evsel__is_non_perf_event_open_pmu(member))
				return true;
		}
	}

	return evsel__is_non_perf_event_open_pmu(evsel);
}

/* They would fork, migrate and exit while some of the events are enabled. */
static bool would_count_workers(struct evsel *evsel)
{
	struct perf_thread_map *threads = evsel->core.threads;

	return evsel->core.fd && !evsel__is_dummy_event(evsel) &&
	       (perf_thread_map__idx(threads, -1) >= 0 ||
		perf_thread_map__idx(threads, getpid()) >= 0);
}

static void apply_serially(enum evlist_fd_op op, struct evsel *evsel)
{
	for (int row = 0; row < xyarray__max_x(evsel->core.fd); row++) {
		if (op == EVLIST_FD_ENABLE)
			evsel__enable_cpu(evsel, row);
		else
			evsel__disable_cpu(evsel, row);
	}
}

/*
 * Apply @op to the open evsels that pass @filter, if there is one. Returns false,
 * having done nothing, if they are too few for workers to pay, or would count them.
 */
bool evlist__apply_in_parallel(struct evlist *evlist, enum evlist_fd_op op,
			       evsel_filter_t filter, void *data)
{
	struct fd_job job = { .op = op, .cpus = evlist__core(evlist)->all_cpus };
	unsigned int nr_workers, nr_cpus = perf_cpu_map__nr(job.cpus);
	struct evsel *evsel;
	size_t nr_calls = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (op != EVLIST_FD_CLOSE && would_count_workers(evsel))
			return false;

		if (evsel->core.fd && (!filter || filter(evsel, data))) {
			nr_calls += xyarray__max_x(evsel->core.fd) * xyarray__max_y(evsel->core.fd);
			job.nr_columns = max(job.nr_columns, xyarray__max_y(evsel->core.fd));
		}
	}

	nr_workers = workers__wanted(nr_calls);
	if (nr_workers > 1)
		job.evsels = calloc(evlist__nr_entries(evlist), sizeof(*job.evsels));
	if (!job.evsels)
		return false;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->core.fd || (filter && !filter(evsel, data)))
			continue;

		if (op != EVLIST_FD_CLOSE && involves_user_space(evsel))
			apply_serially(op, evsel);
		else
			job.evsels[job.nr_evsels++] = evsel;
	}

	if ((unsigned int)job.nr_columns >= nr_cpus)
		workers__run(nr_workers, job.nr_columns, apply_to_thread, &job);
	else
		workers__run(nr_workers, nr_cpus, apply_to_cpu, &job);

	free(job.evsels);
	return true;
}

struct lost_job {
	struct evsel *evsel;
	bool any;
};

static void look_for_lost(size_t item, void *data)
{
	struct lost_job *job = data;
	size_t nr_rows = xyarray__max_x(job->evsel->core.fd);
	struct perf_counts_values count;

	if (perf_evsel__read(&job->evsel->core, item % nr_rows, item / nr_rows, &count) < 0 ||
	    count.lost)
		__atomic_store_n(&job->any, true, __ATOMIC_RELAXED);
}

/* Returns false only if workers have read each of its events, and none has lost a sample. */
bool evsel__may_have_lost_samples(struct evsel *evsel)
{
	size_t nr = xyarray__max_x(evsel->core.fd) * xyarray__max_y(evsel->core.fd);
	unsigned int nr_workers = workers__wanted(nr);
	struct lost_job job = { .evsel = evsel };

	if (nr_workers < 2)
		return true;

	workers__run(nr_workers, nr, look_for_lost, &job);
	return job.any;
}
