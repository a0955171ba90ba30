// SPDX-License-Identifier: GPL-2.0
/*
 * Extend events to the CPUs that are offline, and keep them across hotplug.
 *
 * A CPU event needs attr::allow_dormant for that, and a PMU with caps/dormant.
 * A task event needs nothing but to be opened for those CPUs too.
 */

#include "dormant.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>

#include "cpumap.h"
#include "debug.h"
#include "evlist.h"
#include "evlist-room.h"
#include "evsel.h"
#include "perf.h"
#include "perf-sys.h"
#include "pmu.h"
#include "pmus.h"
#include "record.h"
#include "target.h"

bool dormant__skip_offline_cpus;

/* What is known of the offline CPUs that each PMU accepts */
struct pmu_probes {
	struct pmu_probe {
		const struct perf_pmu *pmu;
		u32 type;
		bool cpu_wide;
		struct perf_cpu_map *cpus;
	} *array;
	int nr;
};

bool cpu__is_offline(struct perf_cpu cpu)
{
	char path[64];
	int online;

	scnprintf(path, sizeof(path), "devices/system/cpu/cpu%d/online", cpu.cpu);
	return !sysfs__read_int(path, &online) && !online;
}

static void add_cpu(struct perf_cpu_map **cpus, struct perf_cpu cpu)
{
	struct perf_cpu_map *one = perf_cpu_map__new_int(cpu.cpu);

	perf_cpu_map__merge(cpus, one);
	perf_cpu_map__put(one);
}

static void replace_cpus(struct perf_cpu_map **cpus, struct perf_cpu_map *new_cpus)
{
	perf_cpu_map__put(*cpus);
	*cpus = new_cpus;
}

/* Unlike perf_cpu_map__intersect(), these take and give NULL for no CPUs. */
static struct perf_cpu_map *select_cpus(struct perf_cpu_map *from, struct perf_cpu_map *others,
					bool among_others)
{
	struct perf_cpu_map *selected = NULL;
	struct perf_cpu cpu;
	unsigned int idx;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, from) {
		if (perf_cpu_map__has(others, cpu) == among_others)
			add_cpu(&selected, cpu);
	}

	return selected;
}

static struct perf_cpu_map *cpus_among(struct perf_cpu_map *from, struct perf_cpu_map *others)
{
	return select_cpus(from, others, /*among_others=*/true);
}

static struct perf_cpu_map *cpus_except(struct perf_cpu_map *from, struct perf_cpu_map *others)
{
	return select_cpus(from, others, /*among_others=*/false);
}

static struct perf_cpu_map *possible_cpus(void)
{
	struct perf_cpu_map *possible;
	size_t size;
	char *list;

	if (sysfs__read_str("devices/system/cpu/possible", &list, &size) < 0)
		return NULL;

	possible = perf_cpu_map__new(list);
	free(list);
	return possible;
}

/* With those that may be hot-added */
static struct perf_cpu_map *offline_cpus(void)
{
	struct perf_cpu_map *possible = possible_cpus();
	struct perf_cpu_map *online = cpu_map__online(), *offline = cpus_except(possible, online);

	perf_cpu_map__put(possible);
	perf_cpu_map__put(online);
	return offline;
}

/* Whether @evlist covers @cpu only in case it is hot-added, which it has not been */
bool evlist__awaits_cpu(struct evlist *evlist, struct perf_cpu cpu)
{
	char path[PATH_MAX];

	if (cpu.cpu < 0 || !perf_cpu_map__has(evlist__hotplug(evlist)->offline, cpu) ||
	    evlist__core(evlist)->has_user_cpus)
		return false;

	scnprintf(path, sizeof(path), "%s/devices/system/cpu/cpu%d", sysfs__mountpoint(), cpu.cpu);
	return access(path, F_OK);
}

/* With no core PMU, as in many virtual machines, cycles will fall back to a clock. */
static bool is_software(struct evsel *evsel)
{
	struct perf_pmu *pmu = evsel__find_pmu(evsel);

	return evsel->core.attr.type == PERF_TYPE_SOFTWARE ||
	       (evsel__match(evsel, HARDWARE, HW_CPU_CYCLES) && pmu &&
		!perf_pmu__file_exists(pmu, "type"));
}

static bool pmu_has_dormant(struct evsel *evsel)
{
	struct perf_pmu *pmu = is_software(evsel) ? perf_pmus__find_by_type(PERF_TYPE_SOFTWARE) :
						    evsel__find_pmu(evsel);

	return pmu && perf_pmu__file_exists(pmu, "caps/dormant");
}

static bool opens_on(struct evsel *evsel, struct perf_cpu cpu, bool cpu_wide)
{
	struct perf_event_attr attr = evsel->core.attr;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	attr.precise_ip = 0;

	/* Some users may not include the kernel, and some PMUs cannot exclude it. */
	for (int exclude = 0; exclude <= 1; exclude++) {
		int fd;

		attr.exclude_kernel |= exclude;
		fd = sys_perf_event_open(&attr, cpu_wide ? -1 : 0, cpu.cpu, -1,
					 PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0) {
			close(fd);
			return true;
		}
	}

	return false;
}

/* A hybrid x86 PMU then lists no CPUs, which perf takes to mean all that are online. */
static bool pmu_is_all_offline(struct evsel *evsel)
{
	struct perf_pmu *pmu = evsel__find_pmu(evsel);
	int first;

	return pmu && pmu->is_core && perf_pmu__file_exists(pmu, "cpus") &&
	       perf_pmu__scan_file(pmu, "cpus", "%d", &first) != 1;
}

/* Such an event says nothing about its PMU. */
static bool fails_when_online(struct evsel *evsel, bool cpu_wide)
{
	struct perf_cpu_map *online = cpu_map__online();
	struct perf_cpu_map *own = cpus_among(evsel->core.pmu_cpus ?: online, online);
	bool fails = own && !opens_on(evsel, perf_cpu_map__cpu(own, 0), cpu_wide);

	perf_cpu_map__put(own);
	perf_cpu_map__put(online);
	return fails;
}

/*
 * A PMU's own list of CPUs does not settle this: some list only those that are
 * online, and some refuse one that has never been. So try each CPU, but only
 * with the first event of a PMU. For the others one CPU is enough.
 */
static struct perf_cpu_map *probe_cpus(struct evsel *evsel, struct perf_cpu_map *offline,
				       bool cpu_wide, struct pmu_probes *probes)
{
	struct pmu_probe probe = {
		.pmu = evsel__find_pmu(evsel),
		.type = evsel->core.attr.type,
		.cpu_wide = cpu_wide,
	};
	struct pmu_probe *known;
	struct perf_cpu cpu;
	unsigned int idx;

	for (int i = 0; i < probes->nr; i++) {
		known = &probes->array[i];
		if (known->pmu != probe.pmu || known->type != probe.type ||
		    known->cpu_wide != cpu_wide)
			continue;

		if (!known->cpus || !opens_on(evsel, perf_cpu_map__cpu(known->cpus, 0), cpu_wide))
			return NULL;

		return perf_cpu_map__get(known->cpus);
	}

	/* The CPUs of an AUX event also depend on its options, such as its sink. */
	if (!evsel__is_aux_event(evsel) && fails_when_online(evsel, cpu_wide) &&
	    !pmu_is_all_offline(evsel))
		return NULL;

	perf_cpu_map__for_each_cpu(cpu, idx, offline) {
		if (opens_on(evsel, cpu, cpu_wide))
			add_cpu(&probe.cpus, cpu);
	}

	/* With no CPU online, the fault may be the event's. */
	if (evsel__is_aux_event(evsel) || (!probe.cpus && pmu_is_all_offline(evsel)))
		return probe.cpus;

	known = reallocarray(probes->array, probes->nr + 1, sizeof(*known));
	if (!known)
		return probe.cpus;

	probes->array = known;
	probes->array[probes->nr++] = probe;
	return perf_cpu_map__get(probe.cpus);
}

static void pmu_probes__exit(struct pmu_probes *probes)
{
	for (int i = 0; i < probes->nr; i++)
		perf_cpu_map__put(probes->array[i].cpus);
	free(probes->array);
}

static bool is_cpu_wide(const struct evsel *evsel, const struct evlist_hotplug *hotplug)
{
	return hotplug->cpu_wide || evsel->core.system_wide;
}

static void allow_dormant(struct evsel *evsel, const struct evlist_hotplug *hotplug)
{
	if (is_cpu_wide(evsel, hotplug) && !evsel__is_non_perf_event_open_pmu(evsel))
		evsel->core.attr.allow_dormant = pmu_has_dormant(evsel);
}

/* Its PMU says which CPUs to use, whatever the target. */
static bool has_fixed_cpus(struct evsel *evsel)
{
	return (evsel->pmu && evsel->pmu->is_uncore) || evsel__is_non_perf_event_open_pmu(evsel);
}

/* The offline CPUs that @evsel can be opened on */
static struct perf_cpu_map *reachable_cpus(struct evsel *evsel,
					   const struct evlist_hotplug *hotplug,
					   struct pmu_probes *probes)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	bool cpu_wide = is_cpu_wide(evsel, hotplug);

	if (has_fixed_cpus(evsel))
		return NULL;

	/* Off-CPU profiling makes its output event a CPU event later. */
	if (cpu_wide ? !attr->allow_dormant : evsel__is_offcpu_event(evsel))
		return NULL;

	if (is_software(evsel) || attr->type == PERF_TYPE_TRACEPOINT ||
	    attr->type == PERF_TYPE_BREAKPOINT)
		return perf_cpu_map__get(hotplug->offline);

	return probe_cpus(evsel, hotplug->offline, cpu_wide, probes);
}

static void add_cpus(struct evsel *evsel, struct perf_cpu_map *cpus)
{
	struct perf_evsel *core = &evsel->core;
	bool has_all_cpus = perf_cpu_map__equal(core->cpus, core->pmu_cpus);

	if (has_fixed_cpus(evsel))
		return;

	if (cpus && pmu_is_all_offline(evsel))
		replace_cpus(&core->pmu_cpus, NULL);
	else if (perf_cpu_map__is_empty(core->pmu_cpus))
		replace_cpus(&core->pmu_cpus, cpu_map__online());

	perf_cpu_map__merge(&core->pmu_cpus, cpus);

	if (has_all_cpus)
		replace_cpus(&core->cpus, perf_cpu_map__get(core->pmu_cpus));
}

/* The members of a group must have the same CPUs. */
static void add_offline_cpus(struct evsel *leader, const struct evlist_hotplug *hotplug,
			     struct pmu_probes *probes)
{
	struct perf_cpu_map *cpus = reachable_cpus(leader, hotplug, probes);
	bool is_group = leader->core.nr_members > 1;
	struct evsel *member;

	if (is_group) {
		for_each_group_member(member, leader) {
			struct perf_cpu_map *own;

			/* Some cannot be tried without their leader, such as topdown metrics. */
			if (evsel__find_pmu(member) == evsel__find_pmu(leader) &&
			    !is_software(member) && !is_software(leader))
				continue;

			own = reachable_cpus(member, hotplug, probes);
			replace_cpus(&cpus, cpus_among(cpus, own));
			perf_cpu_map__put(own);
		}

		for_each_group_member(member, leader)
			add_cpus(member, cpus);
	}

	add_cpus(leader, cpus);
	perf_cpu_map__put(cpus);
}

/* For an event that joins later, such as the one for tracking */
void evsel__follow_hotplug(struct evsel *evsel, const struct evlist_hotplug *hotplug)
{
	struct pmu_probes probes = {};

	allow_dormant(evsel, hotplug);
	if (hotplug->offline && evsel->core.nr_members <= 1 && evsel__is_group_leader(evsel))
		add_offline_cpus(evsel, hotplug, &probes);

	pmu_probes__exit(&probes);
}

static void warn_left_out(struct perf_cpu_map *cpus, const char *reason)
{
	char list[256];

	cpu_map__snprint(cpus, list, sizeof(list));
	pr_warning("Leaving out the offline CPU(s) %s: %s.\n"
		   "Whatever runs there if they come online will be missed.\n", list, reason);
}

/* They follow a task with an event on each CPU. They are never in a group. */
static void bpf_counters__follow_hotplug(struct evlist *evlist, const struct target *target)
{
	struct evlist_hotplug hotplug = { .cpu_wide = true, .offline = offline_cpus() };
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (target->use_bpf || evsel->bpf_counter)
			evsel__follow_hotplug(evsel, &hotplug);
	}

	perf_cpu_map__put(hotplug.offline);
}

void evlist__follow_hotplug(struct evlist *evlist, const struct target *target)
{
	struct evlist_hotplug *hotplug = evlist__hotplug(evlist);
	struct pmu_probes probes = {};
	struct evsel *evsel;

	hotplug->use_bpf = target->use_bpf;
	if (target__uses_dummy_map(target) && !evlist__has_bpf_output(evlist)) {
		bpf_counters__follow_hotplug(evlist, target);
		return;
	}

	hotplug->cpu_wide = target__has_cpu(target) && !target__has_task(target);
	hotplug->offline = offline_cpus();

	if (dormant__skip_offline_cpus) {
		struct perf_cpu_map *named =
			target->cpu_list ? perf_cpu_map__new(target->cpu_list) : NULL;

		replace_cpus(&hotplug->offline, cpus_among(hotplug->offline, named));
		perf_cpu_map__put(named);
	}

	evlist__for_each_entry(evlist, evsel)
		allow_dormant(evsel, hotplug);

	evlist__for_each_entry(evlist, evsel) {
		if (hotplug->offline && evsel__is_group_leader(evsel))
			add_offline_cpus(evsel, hotplug, &probes);
	}

	pmu_probes__exit(&probes);
}

/* A group that is read starts with its size, and a single event with its count. */
static u64 read_time_enabled(struct evsel *evsel, int row)
{
	u64 *values = malloc(perf_evsel__read_size(&evsel->core)), time = UINT64_MAX;
	int *fd = xyarray__entry(evsel->core.fd, row, 0);

	if (values && fd && read(*fd, values, perf_evsel__read_size(&evsel->core)) > 0)
		time = values[1];

	free(values);
	return time;
}

static bool group_survives(struct evsel *leader)
{
	struct evsel *member;

	for_each_group_evsel(member, leader) {
		if (!member->core.attr.allow_dormant)
			return false;
	}

	return true;
}

/* The kernel does not say that an event has died, but its time stands still. */
static void warn_if_dead(struct evsel *leader, u64 elapsed_ns)
{
	struct perf_cpu_map *dead = NULL;
	struct evsel *member;
	struct perf_cpu cpu;
	unsigned int row;
	char list[256];

	perf_cpu_map__for_each_cpu(cpu, row, leader->core.cpus) {
		u64 time = read_time_enabled(leader, row);

		if (time < elapsed_ns && time == read_time_enabled(leader, row))
			add_cpu(&dead, cpu);
	}

	if (!dead)
		return;

	cpu_map__snprint(dead, list, sizeof(list));
	for_each_group_evsel(member, leader) {
		pr_warning("Warning: %s did not survive CPU(s) %s going offline, and stopped counting there.\n",
			   evsel__name(member), list);
	}
	perf_cpu_map__put(dead);
}

/*
 * If some events survive hotplug, name those that have not: their counts cannot be
 * compared. Call while they are still enabled, @elapsed_ns after they started.
 */
void evlist__warn_dead_events(struct evlist *evlist, u64 elapsed_ns)
{
	bool any_survives = false;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel)
		any_survives |= evsel->core.attr.allow_dormant;
	if (!any_survives || !evlist__hotplug(evlist)->cpu_wide)
		return;

	evlist__for_each_entry(evlist, evsel) {
		/* The time of a cgroup's event also stands still while that does not run. */
		if (evsel__is_group_leader(evsel) && evsel->core.fd && !evsel->disabled &&
		    !evsel->cgrp && !evsel__is_non_perf_event_open_pmu(evsel) &&
		    !evsel__is_bpf(evsel) && !group_survives(evsel))
			warn_if_dead(evsel, elapsed_ns);
	}
}

/* Once there are maps: "all CPUs" includes the offline ones that have an event. */
int evlist__request_offline_cpus(struct evlist *evlist)
{
	struct perf_evlist *core = evlist__core(evlist);
	struct perf_cpu_map *covered;
	int err;

	if (!evlist__hotplug(evlist)->offline || core->has_user_cpus)
		return 0;

	covered = cpus_among(evlist__hotplug(evlist)->offline, core->all_cpus);
	err = perf_cpu_map__merge(&core->user_requested_cpus, covered);
	perf_cpu_map__put(covered);

	return err;
}

static void remove_cpus(struct perf_cpu_map **from, struct perf_cpu_map *cpus)
{
	if (!perf_cpu_map__has_any_cpu_or_is_empty(*from))
		replace_cpus(from, cpus_except(*from, cpus));
}

static void evlist__remove_cpus(struct evlist *evlist, struct perf_cpu_map *cpus)
{
	struct perf_evlist *core = evlist__core(evlist);
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		/* Keep it in its group, to be reported as not supported. */
		if (perf_cpu_map__is_subset(cpus, evsel->core.cpus) && pmu_is_all_offline(evsel)) {
			replace_cpus(&evsel->core.pmu_cpus, cpu_map__online());
			replace_cpus(&evsel->core.cpus, cpu_map__online());
		}

		remove_cpus(&evsel->core.pmu_cpus, cpus);

		/* No CPUs would mean all of them. Such an event is dropped below. */
		if (!perf_cpu_map__is_subset(cpus, evsel->core.cpus))
			remove_cpus(&evsel->core.cpus, cpus);
	}

	remove_cpus(&evlist__hotplug(evlist)->offline, cpus);
	remove_cpus(&core->user_requested_cpus, cpus);
	perf_evlist__set_maps(core, core->user_requested_cpus, core->threads);
}

/* A virtual machine may allow for hundreds of CPUs that it lacks. Those go first. */
static void evlist__make_room(struct evlist *evlist, const struct record_opts *opts,
			      struct perf_cpu_map *optional)
{
	struct perf_cpu_map *present = perf_cpu_map__new_present_cpus();
	struct perf_cpu_map *tiers[] = {
		cpus_except(optional, present), cpus_among(optional, present),
	};
	struct perf_cpu_map *left_out = NULL;
	char reason[128];

	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
		if (tiers[i] && !evlist__has_room(evlist, opts, reason, sizeof(reason))) {
			evlist__remove_cpus(evlist, tiers[i]);
			perf_cpu_map__merge(&left_out, tiers[i]);
		}
		perf_cpu_map__put(tiers[i]);
	}

	if (left_out) {
		warn_left_out(left_out, reason);
		/* The side band, which is set up later, must not take the room either. */
		dormant__skip_offline_cpus = true;
	}

	perf_cpu_map__put(left_out);
	perf_cpu_map__put(present);
}

void evlist__limit_offline_cpus(struct evlist *evlist, const struct record_opts *opts)
{
	struct perf_evlist *core = evlist__core(evlist);
	struct perf_cpu_map *optional = offline_cpus();

	replace_cpus(&optional, cpus_among(optional, core->all_cpus));
	if (core->has_user_cpus)
		remove_cpus(&optional, core->user_requested_cpus);
	if (!optional)
		return;

	/* Even then, an AUX tracer may have added them. */
	if (dormant__skip_offline_cpus)
		evlist__remove_cpus(evlist, optional);
	else
		evlist__make_room(evlist, opts, optional);

	perf_cpu_map__put(optional);
}
