// SPDX-License-Identifier: GPL-2.0
/*
 * Which trace unit each CPU has, from PERF_RECORD_AUXTRACE_INFO, and which trace
 * ID it uses, from PERF_RECORD_AUX_OUTPUT_HW_ID.
 */
#include "cs-etm-metadata.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <linux/bitfield.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "cs-etm.h"
#include "debug.h"

#define ETMIDR_MAJOR		GENMASK(9, 8)
#define ETMIDR_MAJOR_PTM	3
#define TS_SOURCE_VIRTUAL	1

static int bad_info(const char *what)
{
	pr_err("CS ETM Trace: PERF_RECORD_AUXTRACE_INFO is damaged: %s\n", what);
	return -EINVAL;
}

static void describe_v3(struct cs_etm_unit *unit, const u64 *block)
{
	bool ptm = FIELD_GET(ETMIDR_MAJOR, block[CS_ETM_ETMIDR]) == ETMIDR_MAJOR_PTM;

	unit->protocol = ptm ? CS_ETM_PTM : CS_ETM_V3;
	unit->config = block[CS_ETM_ETMCR];
	unit->default_id = block[CS_ETM_ETMTRACEIDR] & CORESIGHT_TRACE_ID_VAL_MASK;
	unit->has_timestamps = unit->config & ETMCR_TIMESTAMP_EN;
	unit->tid_source = unit->config & ETMCR_CTXTID ? CS_ETM_TID_IN_CID : CS_ETM_TID_ABSENT;
}

/* ETE's block starts as ETMv4's does */
static void describe_v4(struct cs_etm_unit *unit, const u64 *block)
{
	bool ete = block[CS_ETM_MAGIC] == __perf_cs_ete_magic;

	unit->protocol = ete ? CS_ETM_ETE : CS_ETM_V4;
	unit->config = block[CS_ETMV4_TRCCONFIGR];
	unit->default_id = block[CS_ETMV4_TRCTRACEIDR] & CORESIGHT_TRACE_ID_VAL_MASK;
	unit->idr0 = block[CS_ETMV4_TRCIDR0];
	unit->idr1 = block[CS_ETMV4_TRCIDR1];
	unit->idr2 = block[CS_ETMV4_TRCIDR2];
	unit->idr8 = block[CS_ETMV4_TRCIDR8];
	unit->devarch = ete ? block[CS_ETE_TRCDEVARCH] : 0;
	unit->has_timestamps = unit->config & TRCCONFIGR_TS;
	unit->virtual_time = (ete ? block[CS_ETE_TS_SOURCE] : block[CS_ETMV4_TS_SOURCE]) ==
			     TS_SOURCE_VIRTUAL;

	/* With both, the kernel is at EL2 and the context ID is a guest's */
	if (unit->config & (TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT))
		unit->tid_source = CS_ETM_TID_IN_VMID;
	else if (unit->config & TRCCONFIGR_CID)
		unit->tid_source = CS_ETM_TID_IN_CID;
}

/* Read the CPU's block at @words, and return its length. */
static int read_unit(struct cs_etm_metadata *metadata, const u64 *words, size_t nr_left,
		     bool counted)
{
	size_t head = counted ? CS_ETM_COMMON_BLK_MAX_V1 : CS_ETM_NR_TRC_PARAMS;
	u64 block[CS_ETE_PRIV_MAX] = {};
	struct cs_etm_unit *unit;
	u64 magic, cpu, nr_params;

	if (nr_left < head)
		return bad_info("it has fewer CPUs than it says");

	magic = words[CS_ETM_MAGIC];
	cpu = words[CS_ETM_CPU];
	if (magic != __perf_cs_etmv3_magic && magic != __perf_cs_etmv4_magic &&
	    magic != __perf_cs_ete_magic) {
		pr_err("CS ETM Trace: Unknown kind of trace unit %#llx. The file is damaged, or from a newer perf.\n",
		       (__u64)magic);
		return -EINVAL;
	}

	if (counted)
		nr_params = words[CS_ETM_NR_TRC_PARAMS];
	else if (magic == __perf_cs_etmv3_magic)
		nr_params = CS_ETM_NR_TRC_PARAMS_V0;
	else
		nr_params = CS_ETMV4_NR_TRC_PARAMS_V0;

	if (nr_params > nr_left - head)
		return bad_info("a CPU's parameters go past its end");
	if (cpu >= MAX_NR_CPUS || metadata->units[cpu])
		return bad_info("a CPU's number is too large, or is listed twice");

	/* A newer perf may have added parameters, and an older one lacks some */
	block[CS_ETM_MAGIC] = magic;
	memcpy(&block[CS_ETM_COMMON_BLK_MAX_V1], words + head,
	       min_t(u64, nr_params, CS_ETE_PRIV_MAX - CS_ETM_COMMON_BLK_MAX_V1) * sizeof(u64));

	unit = zalloc(sizeof(*unit));
	if (!unit)
		return -ENOMEM;

	unit->cpu = cpu;
	if (magic == __perf_cs_etmv3_magic)
		describe_v3(unit, block);
	else
		describe_v4(unit, block);

	metadata->units[cpu] = unit;
	metadata->first = metadata->first ?: unit;
	metadata->virtual_time &= unit->virtual_time;
	return head + nr_params;
}

/* @metadata starts as zeroes. The caller has checked that @info holds the global header. */
int cs_etm_metadata__read(struct cs_etm_metadata *metadata,
			  const struct perf_record_auxtrace_info *info)
{
	size_t nr_words = (info->header.size - sizeof(*info)) / sizeof(u64);
	const u64 *words = (const u64 *)info->priv;
	u32 nr_cpus = words[CS_PMU_TYPE_CPUS];
	size_t at = CS_HEADER_VERSION_MAX;

	metadata->pmu_type = words[CS_PMU_TYPE_CPUS] >> 32;
	metadata->virtual_time = true;

	if (!nr_cpus)
		return bad_info("it has no CPUs");

	while (nr_cpus--) {
		int len = read_unit(metadata, words + at, nr_words - at, words[CS_HEADER_VERSION]);

		if (len < 0)
			return len;
		at += len;
	}

	return at == nr_words ? 0 : bad_info("it has more CPUs than it says");
}

void cs_etm_metadata__exit(struct cs_etm_metadata *metadata)
{
	for (int cpu = 0; cpu < MAX_NR_CPUS; cpu++)
		zfree(&metadata->units[cpu]);
	zfree(&metadata->bindings);
}

/*
 * A task can run on a CPU that was offline when the metadata was saved. Trace
 * units in one system seldom differ in what the decoder needs to know.
 */
static int borrow_unit(struct cs_etm_metadata *metadata, int cpu)
{
	metadata->units[cpu] = memdup(metadata->first, sizeof(*metadata->first));
	if (!metadata->units[cpu])
		return -ENOMEM;

	metadata->units[cpu]->cpu = cpu;
	pr_warning("CS ETM: CPU %d came online during the recording. Assuming that its ETM is like CPU %d's.\n",
		   cpu, metadata->first->cpu);
	return 0;
}

int cs_etm_metadata__bind(struct cs_etm_metadata *metadata, int cpu, u64 hw_id)
{
	struct cs_etm_binding *all, binding = {
		.sink = FIELD_GET(CS_AUX_HW_ID_MINOR_VERSION_MASK, hw_id) ?
			FIELD_GET(CS_AUX_HW_ID_SINK_ID_MASK, hw_id) : CS_ETM_ANY_SINK,
		.trace_id = FIELD_GET(CS_AUX_HW_ID_TRACE_ID_MASK, hw_id),
		.cpu = cpu,
	};

	if (FIELD_GET(CS_AUX_HW_ID_MAJOR_VERSION_MASK, hw_id) > CS_AUX_HW_ID_MAJOR_VERSION) {
		pr_err("CS ETM Trace: A trace ID is in an unknown format. The file is damaged, or needs a newer perf.\n");
		return -EINVAL;
	}
	if (cpu < 0 || cpu >= MAX_NR_CPUS) {
		pr_err("CS ETM Trace: A trace ID has no valid CPU. The file is damaged, or its perf was too old.\n");
		return -EINVAL;
	}
	if (!metadata->units[cpu] && borrow_unit(metadata, cpu))
		return -ENOMEM;

	metadata->sinks[cpu] = binding.sink;
	metadata->bound[cpu] = true;

	for (size_t i = 0; i < metadata->nr_bindings; i++) {
		const struct cs_etm_binding *old = &metadata->bindings[i];

		if (old->sink != binding.sink)
			metadata->several_sinks = true;
		else if (old->trace_id == binding.trace_id && old->cpu == cpu)
			return 0;
	}

	all = reallocarray(metadata->bindings, metadata->nr_bindings + 1, sizeof(*all));
	if (!all)
		return -ENOMEM;

	all[metadata->nr_bindings++] = binding;
	metadata->bindings = all;
	return 0;
}

const struct cs_etm_unit *cs_etm_metadata__unit(const struct cs_etm_metadata *metadata, int cpu)
{
	return cpu >= 0 && cpu < MAX_NR_CPUS ? metadata->units[cpu] : NULL;
}

u32 cs_etm_metadata__sink(const struct cs_etm_metadata *metadata, int cpu)
{
	return cpu >= 0 && cpu < MAX_NR_CPUS && metadata->bound[cpu] ? metadata->sinks[cpu] :
								       CS_ETM_ANY_SINK;
}

/* The unit that has @trace_id in the sink that @reader_cpu emptied, or NULL */
const struct cs_etm_unit *cs_etm_metadata__source(const struct cs_etm_metadata *metadata,
						  int reader_cpu, u8 trace_id)
{
	u32 sink = cs_etm_metadata__sink(metadata, reader_cpu);
	int cpu = -1;

	for (size_t i = 0; i < metadata->nr_bindings && (cpu < 0 || cpu != reader_cpu); i++) {
		const struct cs_etm_binding *binding = &metadata->bindings[i];

		if (binding->trace_id == trace_id &&
		    (binding->sink == sink || sink == CS_ETM_ANY_SINK))
			cpu = binding->cpu;
	}

	/* An older kernel sends no IDs, and uses those of the metadata */
	for (int i = 0; !metadata->nr_bindings && i < MAX_NR_CPUS; i++) {
		if (metadata->units[i] && metadata->units[i]->default_id == trace_id)
			return metadata->units[i];
	}

	return cs_etm_metadata__unit(metadata, cpu);
}
