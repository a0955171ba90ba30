/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_MERGE_H
#define __PERF_CS_ETM_MERGE_H

#include "cs-etm-clock.h"
#include "cs-etm-input.h"
#include "cs-etm-metadata.h"
#include "cs-etm-progress.h"
#include "cs-etm-sched.h"

struct cs_etm_prefetch;
struct cs_etm_queue;
struct cs_etm_synth;

/* Where a CPU stands with a gap that lasts until it has trace again */
enum cs_etm_loss {
	CS_ETM_LOSS_NONE,
	CS_ETM_LOSS_ONGOING,
	/* Its event has been started since, which fails with no record if there is no room */
	CS_ETM_LOSS_RESTARTED,
};

/**
 * struct cs_etm_merge - Decodes the trace of all CPUs in order of time.
 * @queues: By ring.
 * @ready: The queues that have a fragment waiting, and none open.
 * @lanes: The CPUs of the open fragments, by the time of their next segment.
 * @gaps: The losses that are yet to be reported, by time if @gaps_sorted.
 * @settled: A later fragment waits, since the records that it needs may be to come.
 * @backlog: The bytes of trace that have come, and have yet to be decoded.
 * @losses: By CPU.
 */
struct cs_etm_merge {
	struct cs_etm_consumer consumer;
	struct cs_etm_metadata *metadata;
	struct cs_etm_synth *synth;
	struct cs_etm_clock clock;
	struct cs_etm_queue **queues;
	size_t nr_queues;
	struct list_head ready, lanes, gaps;
	bool gaps_sorted;
	u64 settled;
	u64 backlog;
	struct cs_etm_prefetch *prefetch;
	struct cs_etm_progress progress;
	struct cs_etm_sched cpus[MAX_NR_CPUS];
	enum cs_etm_loss losses[MAX_NR_CPUS];
};

void cs_etm_merge__init(struct cs_etm_merge *merge, struct cs_etm_metadata *metadata,
			struct cs_etm_synth *synth);
void cs_etm_merge__exit(struct cs_etm_merge *merge);

int cs_etm_merge__advance(struct cs_etm_merge *merge, u64 until);
int cs_etm_merge__advance_to_exec(struct cs_etm_merge *merge, pid_t tid, u64 time);
bool cs_etm_merge__in_gap(struct cs_etm_merge *merge, int cpu, u64 time);

#endif /* __PERF_CS_ETM_MERGE_H */
