/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DORMANT_H
#define __PERF_DORMANT_H

#include <stdbool.h>
#include <linux/perf_event.h>
#include <linux/types.h>
#include <perf/cpumap.h>

struct evlist;
struct evsel;
struct record_opts;
struct target;

/* What an evlist does about hotplug. All zero means nothing. */
struct evlist_hotplug {
	/* Whether its events are for CPUs, and not for tasks */
	bool cpu_wide;
	/* perf stat --bpf-counters */
	bool use_bpf;
	/* The CPUs that were offline, if it is to cover them */
	struct perf_cpu_map *offline;
};

/* --skip-offline-cpus and core.skip-offline-cpus */
extern bool dormant__skip_offline_cpus;

/* Call before evlist__create_maps(). */
void evlist__follow_hotplug(struct evlist *evlist, const struct target *target);
void evsel__follow_hotplug(struct evsel *evsel, const struct evlist_hotplug *hotplug);
int evlist__request_offline_cpus(struct evlist *evlist);

/*
 * Call when the events and the sizes of their buffers are settled. If they do not
 * fit the limits, this drops the offline CPUs that the user has not named.
 * @opts is NULL if there are no ring buffers.
 */
void evlist__limit_offline_cpus(struct evlist *evlist, const struct record_opts *opts);

void evlist__warn_dead_events(struct evlist *evlist, u64 elapsed_ns);

bool cpu__is_offline(struct perf_cpu cpu);
bool evlist__awaits_cpu(struct evlist *evlist, struct perf_cpu cpu);

/* Older versions of perf take these bits for damage. The records are the same without them. */
static inline struct perf_event_attr perf_event_attr__to_store(const struct perf_event_attr *attr)
{
	struct perf_event_attr stored = *attr;

	stored.allow_dormant = 0;
	stored.hotplug = 0;
	return stored;
}

#endif /* __PERF_DORMANT_H */
