// SPDX-License-Identifier: GPL-2.0
/*
 * perf record --lossless. See Documentation/userspace-api/perf_lossless.rst.
 */
#include "record-lossless.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include <internal/lib.h>
#include <linux/time64.h>

#include "auxtrace-ring.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "pmu.h"
#include "record.h"
#include "util.h"

/* Half of each has to hold what a task makes before it can be stopped */
#define MIN_AUX_SIZE	(256U << 10)
#define MIN_DATA_SIZE	(64U << 10)

static const char *find_obstacle(const struct record_opts *opts)
{
	if (opts->target.system_wide || opts->target.cpu_list)
		return "only a command, -p or -t can be made to wait, not a CPU (-a, -C)";
	if (opts->auxtrace_snapshot_mode || opts->auxtrace_sample_mode || opts->overwrite)
		return "snapshots (-S), --aux-sample and --overwrite keep only the latest trace";
	if (opts->auxtrace_mmap_pages && (u64)opts->auxtrace_mmap_pages * page_size < MIN_AUX_SIZE)
		return "the AUX area (-m,SIZE) must be at least 256K";
	if ((u64)opts->mmap_pages * page_size < MIN_DATA_SIZE)
		return "the data ring (-m SIZE) must be at least 64K";

	return NULL;
}

/* Call before the PMU's own options are applied. */
int record_lossless__options(struct evlist *evlist, struct record_opts *opts)
{
	const char *obstacle = find_obstacle(opts);
	bool has_aux_event = false;
	struct evsel *evsel;

	if (obstacle) {
		pr_err("Cannot use --lossless: %s\n", obstacle);
		return -EINVAL;
	}

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_aux_event(evsel))
			continue;

		if (!perf_pmu__file_exists(evsel->pmu, "caps/lossless")) {
			pr_err("Cannot use --lossless: this kernel's %s cannot make a task wait\n",
			       evsel->pmu->name);
			return -EOPNOTSUPP;
		}
		evsel->core.attr.lossless = 1;
		has_aux_event = true;
	}

	if (!has_aux_event) {
		pr_err("Cannot use --lossless: it needs an AUX area event, such as cs_etm//u or arm_spe//u\n");
		return -EINVAL;
	}

	auxtrace_ring__enlarge_default(evlist, opts);

	/* No more in all than the PMU's default, which is the other way round */
	if (!opts->auxtrace_mmap_pages && !perf_event_paranoid_check(-1)) {
		opts->auxtrace_mmap_pages = MIN_AUX_SIZE / page_size;
		if (opts->mmap_pages == UINT_MAX)
			opts->mmap_pages = MIN_AUX_SIZE / 2 / page_size;
	}

	return 0;
}

/* Call once the events are open, since a fallback may have excluded the kernel. */
int record_lossless__opened(struct evlist *evlist)
{
	bool any_open = false;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->core.attr.lossless)
			continue;

		if (!evsel->core.attr.exclude_kernel && !quiet)
			pr_warning("--lossless: A task cannot wait in the kernel, so %s may still lose trace, which is then flagged. With the u modifier it does not.\n",
				   evsel__name(evsel));

		/* No reader needs it, and an older one would refuse the event's description */
		evsel->core.attr.lossless = 0;
		any_open = true;
	}

	if (!any_open)
		pr_err("Cannot use --lossless: the trace event did not open. It takes the right to signal and to trace the task.\n");
	return any_open ? 0 : -EINVAL;
}

void record_stalls__add(struct record_stalls *stalls, const union perf_event *event)
{
	stalls->nr++;
	stalls->nr_timeouts += !!(event->aux.flags & PERF_AUX_FLAG_STALL_TIMEOUT);
	stalls->ns += perf_event__stall_ns(event);
}

void record_stalls__print(const struct record_stalls *stalls)
{
	fprintf(stderr, "[ perf record: Tasks waited %lu times, %.3f s in all ]\n", stalls->nr,
		(double)stalls->ns / NSEC_PER_SEC);

	if (stalls->nr_timeouts)
		pr_warning("--lossless: Tasks gave up waiting %lu time(s), and trace may be lost: perf made no progress for kernel.perf_event_stall_timeout_ms.\n",
			   stalls->nr_timeouts);
}
