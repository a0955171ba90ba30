// SPDX-License-Identifier: GPL-2.0
/*
 * Decide which CPUs a CoreSight recording covers, and explain the others.
 */
#include "cs-etm-plan.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>

#include <api/fs/fs.h>
#include <internal/cpumap.h>

#include "../../../util/cpumap.h"
#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"

static struct cs_etm_cpus both(struct cs_etm_cpus a, const struct cs_etm_cpus *b)
{
	bitmap_and(a.bits, a.bits, b->bits, MAX_NR_CPUS);
	return a;
}

static struct cs_etm_cpus either(struct cs_etm_cpus a, const struct cs_etm_cpus *b)
{
	bitmap_or(a.bits, a.bits, b->bits, MAX_NR_CPUS);
	return a;
}

static struct cs_etm_cpus without(struct cs_etm_cpus a, const struct cs_etm_cpus *b)
{
	bitmap_andnot(a.bits, a.bits, b->bits, MAX_NR_CPUS);
	return a;
}

static struct cs_etm_cpus from_map(const struct perf_cpu_map *map)
{
	struct cs_etm_cpus cpus = {};
	struct perf_cpu cpu;
	unsigned int idx;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, map) {
		if (cpu.cpu < MAX_NR_CPUS)
			__set_bit(cpu.cpu, cpus.bits);
	}

	return cpus;
}

static struct perf_cpu_map *to_map(const struct cs_etm_cpus *cpus)
{
	struct perf_cpu_map *map = perf_cpu_map__alloc(bitmap_weight(cpus->bits, MAX_NR_CPUS));
	int cpu, idx = 0;

	if (!map)
		return NULL;

	for_each_set_bit(cpu, cpus->bits, MAX_NR_CPUS)
		RC_CHK_ACCESS(map)->map[idx++].cpu = cpu;

	return map;
}

/* Drops the reference. */
static struct cs_etm_cpus from_new_map(struct perf_cpu_map *map)
{
	struct cs_etm_cpus cpus = from_map(map);

	perf_cpu_map__put(map);
	return cpus;
}

static void list_sinks(const struct cs_etm_sinks *topology, const struct cs_etm_cpus *cpus)
{
	for (size_t i = 0; i < topology->nr; i++) {
		const struct cs_etm_sink *sink = &topology->sinks[i];

		if (bitmap_intersects(sink->cpus.bits, cpus->bits, MAX_NR_CPUS))
			pr_err("  @%s, from %s\n", sink->name, cs_etm_cpus__text(&sink->cpus).text);
	}
}

/* Firmware names the CoreSight devices, so one with no driver can be told. */
static void list_devices_without_driver(const char *bus)
{
	char path[PATH_MAX];
	glob_t found;

	scnprintf(path, sizeof(path), "%s/bus/%s/devices/*/uevent", sysfs__mountpoint(), bus);
	if (glob(path, 0, NULL, &found))
		return;

	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *text;
		size_t size;

		if (filename__read_str(found.gl_pathv[i], &text, &size))
			continue;

		if (!strstr(text, "DRIVER=") &&
		    (strstr(text, "arm,coresight-") || strstr(text, "ARMHC")))
			pr_err("  %s has no driver\n", basename(dirname(found.gl_pathv[i])));
		free(text);
	}

	globfree(&found);
}

/* Print "<prefix>CPUs 0-1, which ..." for each reason that @cpus are not traced. */
void cs_etm_plan__explain(const struct cs_etm_plan *plan, const struct cs_etm_cpus *cpus,
			  const char *prefix)
{
	const struct cs_etm_sinks *topology = &plan->topology;
	struct cs_etm_cpus no_etm = without(*cpus, &topology->with_etm);
	struct cs_etm_cpus no_path = without(both(*cpus, &topology->with_etm), &plan->traced);
	struct cs_etm_cpus refused = both(*cpus, &plan->traced);

	if (!cs_etm_cpus__empty(&refused))
		pr_warning("cs_etm: %s%s, where no trace ID was free, the ETM lacks an option, or the sink is of another kind.\n",
			   prefix, cs_etm_cpus__text(&refused).text);

	if (!cs_etm_cpus__empty(&no_etm))
		pr_warning("cs_etm: %s%s, where the kernel had found no ETM.\n", prefix,
			   cs_etm_cpus__text(&no_etm).text);

	if (cs_etm_cpus__empty(&no_path))
		return;

	if (plan->sink)
		pr_warning("cs_etm: %s%s, which cannot reach %s. It is reachable from %s.\n",
			   prefix, cs_etm_cpus__text(&no_path).text, plan->sink->name,
			   cs_etm_cpus__text(&plan->sink->cpus).text);
	else
		pr_warning("cs_etm: %s%s, which cannot reach any sink.\n", prefix,
			   cs_etm_cpus__text(&no_path).text);
}

static void refuse(const struct cs_etm_plan *plan, const struct cs_etm_cpus *cpus,
		   const struct cs_etm_cpus *reaching)
{
	const struct cs_etm_sinks *topology = &plan->topology;
	struct cs_etm_cpus connected = {}, stranded;

	cs_etm_plan__explain(plan, cpus, "Cannot trace ");

	for (size_t i = 0; i < topology->nr; i++)
		connected = either(connected, &topology->sinks[i].cpus);

	stranded = without(*cpus, &connected);
	if (cs_etm_cpus__empty(reaching) || !cs_etm_cpus__empty(&stranded)) {
		pr_err("Check that the firmware describes every CoreSight device on the way, and that each has its driver.\n");
		list_devices_without_driver("amba");
		list_devices_without_driver("platform");
	}

	if (bitmap_intersects(cpus->bits, connected.bits, MAX_NR_CPUS)) {
		pr_err("Sinks that can be reached from there:\n");
		list_sinks(topology, cpus);
	}
}

/* Call once the event has its sinkid. Free the topology, even after an error. */
int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel, struct record_opts *opts)
{
	struct cs_etm_sinks *topology = &plan->topology;
	struct cs_etm_cpus wanted = from_new_map(perf_cpu_map__new_online_cpus());
	struct cs_etm_cpus reaching = {}, left_out;
	int err = cs_etm_sinks__read(topology);
	u64 id = 0;

	if (err)
		return err;

	evsel__get_config_val(evsel, "sinkid", &id);
	plan->sink = id ? cs_etm_sinks__find(topology, id) : NULL;
	if (id && !plan->sink) {
		pr_err("cs_etm: No sink has sinkid=%#x. The sinks are:\n", (u32)id);
		list_sinks(topology, &topology->with_etm);
		return -ENXIO;
	}

	for (size_t i = 0; i < topology->nr; i++) {
		if (!plan->sink || plan->sink == &topology->sinks[i])
			reaching = either(reaching, &topology->sinks[i].cpus);
	}

	if (evsel->core.attr.allow_dormant)
		wanted = either(from_map(evsel->core.pmu_cpus), &wanted);

	if (opts->target.cpu_list) {
		struct cs_etm_cpus named =
			from_map(evlist__core(evsel->evlist)->user_requested_cpus);
		struct cs_etm_cpus offline = without(named, &wanted);

		if (!cs_etm_cpus__empty(&offline)) {
			pr_err("cs_etm: Cannot trace %s: not online\n",
			       cs_etm_cpus__text(&offline).text);
			return -ENODEV;
		}
		wanted = named;
	} else if (!target__has_cpu(&opts->target) && topology->from_kernel) {
		/* The task may run on a CPU that comes online. Older kernels show junk for it. */
		wanted = either(wanted, &topology->with_etm);
	}

	plan->traced = both(wanted, &reaching);
	plan->described = both(wanted, &topology->with_etm);
	left_out = without(wanted, &reaching);

	if (cs_etm_cpus__empty(&plan->traced) ||
	    (opts->target.cpu_list && !cs_etm_cpus__empty(&left_out))) {
		refuse(plan, &left_out, &reaching);
		return -ENODEV;
	}

	/* Naming a sink is how a task's CPUs are chosen: speak up only if it strays */
	if (plan->sink && !target__has_cpu(&opts->target) && topology->from_kernel)
		left_out = without(left_out, &topology->with_etm);
	cs_etm_plan__explain(plan, &left_out, "Leaving out ");

	return 0;
}

static int set_cpus(struct evsel *evsel, const struct cs_etm_cpus *cpus)
{
	struct perf_cpu_map *map = to_map(cpus);

	if (!map)
		return -ENOMEM;

	perf_cpu_map__put(evsel->core.pmu_cpus);
	evsel->core.pmu_cpus = map;
	perf_cpu_map__put(evsel->core.cpus);
	evsel->core.cpus = perf_cpu_map__get(map);
	return 0;
}

/* A member is opened with the leader's fd for the same CPU index, so all must agree. */
static int set_group_cpus(struct evsel *evsel, const struct cs_etm_cpus *cpus)
{
	struct cs_etm_cpus before = from_map(evsel->core.cpus);
	struct evsel *member;

	for_each_group_evsel(member, evsel__leader(evsel)) {
		struct cs_etm_cpus own = from_map(member->core.cpus);
		int err;

		/* One whose PMU covers only some CPUs can lose more, but gain none */
		own = bitmap_equal(own.bits, before.bits, MAX_NR_CPUS) ? *cpus : both(own, cpus);
		if (cs_etm_cpus__empty(&own)) {
			pr_err("cs_etm: %s has no CPU in common with the trace\n",
			       evsel__name(member));
			return -EINVAL;
		}

		err = set_cpus(member, &own);
		if (err)
			return err;
	}

	return 0;
}

/* Call once the size of the AUX area is settled. A CPU that has a TRBE uses it by default. */
int cs_etm_plan__check_size(const struct cs_etm_plan *plan, const struct record_opts *opts)
{
	for (size_t i = 0; opts->auxtrace_mmap_pages < 2 && i < plan->topology.nr; i++) {
		const struct cs_etm_sink *sink = &plan->topology.sinks[i];
		struct cs_etm_cpus users = both(plan->traced, &sink->cpus);

		if (cs_etm_sink__is_trbe(sink) && (!plan->sink || plan->sink == sink) &&
		    !cs_etm_cpus__empty(&users)) {
			pr_err("cs_etm: %s needs an AUX area of at least 2 pages (-m,2)\n",
			       sink->name);
			return -EINVAL;
		}
	}

	return 0;
}

/* Set the CPUs of the trace event, and of the one that tracks the mappings. */
int cs_etm_plan__apply(const struct cs_etm_plan *plan, struct evsel *evsel,
		       struct evsel *tracking, struct record_opts *opts)
{
	struct perf_evlist *evlist = evlist__core(evsel->evlist);
	struct cs_etm_cpus cpus = plan->traced;
	int err = 0;

	if (opts->target.cpu_list || perf_cpu_map__has_any_cpu(evlist->user_requested_cpus))
		return 0;

	/* Where it cannot trace, a task's event still flags the gap */
	if (!target__has_cpu(&opts->target) && plan->topology.from_kernel) {
		cpus = from_new_map(perf_cpu_map__new_present_cpus());
		err = set_cpus(tracking, &cpus);
	}

	err = err ?: set_group_cpus(evsel, &cpus);
	if (!err)
		perf_evlist__set_maps(evlist, evlist->user_requested_cpus, evlist->threads);

	return err;
}
