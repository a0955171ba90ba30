/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_METADATA_H
#define __PERF_CS_ETM_METADATA_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "../perf.h"
#include "cs-etm-decoder/cs-etm-unit.h"

struct perf_record_auxtrace_info;

/* For a kernel that does not name sinks, all CPUs count as being on this one */
#define CS_ETM_ANY_SINK	((u32)-1)

/* A CPU's trace has @trace_id in @sink. Each sink has its own IDs. */
struct cs_etm_binding {
	u32 sink;
	u8 trace_id;
	int cpu;
};

/**
 * struct cs_etm_metadata - The hardware that made a recording.
 * @units: By CPU, or NULL.
 * @first: The first that is listed. All have the same options.
 * @bindings: From the HW_ID records so far.
 * @sinks: By CPU, the sink of its latest binding.
 * @bound: By CPU, whether it has one. A CPU that is traced sends it first.
 * @virtual_time: Every unit's timestamps are the counter behind perf's clock.
 */
struct cs_etm_metadata {
	struct cs_etm_unit *units[MAX_NR_CPUS];
	const struct cs_etm_unit *first;
	struct cs_etm_binding *bindings;
	size_t nr_bindings;
	u32 sinks[MAX_NR_CPUS];
	bool bound[MAX_NR_CPUS];
	bool several_sinks;
	bool virtual_time;
	u32 pmu_type;
};

int cs_etm_metadata__read(struct cs_etm_metadata *metadata,
			  const struct perf_record_auxtrace_info *info);
void cs_etm_metadata__exit(struct cs_etm_metadata *metadata);

int cs_etm_metadata__bind(struct cs_etm_metadata *metadata, int cpu, u64 hw_id);
const struct cs_etm_unit *cs_etm_metadata__unit(const struct cs_etm_metadata *metadata, int cpu);
const struct cs_etm_unit *cs_etm_metadata__source(const struct cs_etm_metadata *metadata,
						  int reader_cpu, u8 trace_id);
u32 cs_etm_metadata__sink(const struct cs_etm_metadata *metadata, int cpu);

#endif /* __PERF_CS_ETM_METADATA_H */
