/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_SYNTH_H
#define __PERF_CS_ETM_SYNTH_H

#include "auxtrace.h"
#include "cs-etm-choice.h"
#include "cs-etm-task.h"
#include "../perf.h"

struct cs_etm_gap;
struct cs_etm_image;
struct cs_etm_range;
struct evsel;

/* Who ran, where and when */
struct cs_etm_place {
	struct cs_etm_task *task;
	int cpu;
	u64 time;
};

/* A branch. For one that ends or begins the trace, @to or @from is 0. */
struct cs_etm_branch {
	u64 from, to;
	u32 flags;
	u8 size;
};

struct cs_etm_event {
	u64 id;
	u64 sample_type;
	u64 branch_sample_type;
};

/* A CPU's progress towards its next instruction sample */
struct cs_etm_period {
	u64 nr_insns;
	u64 due;
};

/* Whose code runs at EL1 */
enum cs_etm_el1 {
	CS_ETM_EL1_HOST,
	CS_ETM_EL1_HOST_SO_FAR,
	CS_ETM_EL1_GUEST,
};

/**
 * struct cs_etm_synth - Makes and delivers samples and errors.
 * @has_time: The records have times, and not just an order.
 * @branch_filter: If not 0, only branches with one of these flags are wanted.
 * @summing: Samples go to the sums of their task, and are delivered from there.
 * @cached_tasks: Least recently used first. Together they take @cache_memory.
 * @quiet_since_error: No trace has been decoded since the last error.
 * @err: The first failure to deliver anything.
 */
struct cs_etm_synth {
	struct perf_session *session;
	struct itrace_synth_opts opts;
	struct cs_etm_choice choice;
	struct cs_etm_image *image;
	struct cs_etm_tasks tasks;
	struct cs_etm_event branches, instructions, cycles;
	struct cs_etm_period periods[MAX_NR_CPUS];
	struct branch_stack *last_branch;
	struct ip_callchain *callchain;
	union perf_event *event;
	struct list_head cached_tasks;
	size_t cache_memory;
	u64 nr_skipped;
	u32 branch_filter;
	enum cs_etm_el1 el1;
	bool has_time;
	bool keeps_calls;
	bool summing;
	bool quiet_since_error;
	int err;
};

int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct evsel *evsel, bool timeless, bool has_cycles);
void cs_etm_synth__exit(struct cs_etm_synth *synth);

void cs_etm_synth__branch(struct cs_etm_synth *synth, const struct cs_etm_place *place,
			  const struct cs_etm_branch *branch);
void cs_etm_synth__instructions(struct cs_etm_synth *synth, const struct cs_etm_place *place,
				const struct cs_etm_range *range);
void cs_etm_synth__cycles(struct cs_etm_synth *synth, const struct cs_etm_place *place,
			  const struct cs_etm_range *last, const struct cs_etm_tally *tally);
void cs_etm_synth__last_branches(struct cs_etm_synth *synth, const struct cs_etm_place *place,
				 u64 ip, u8 size);
void cs_etm_synth__glimpse(struct cs_etm_synth *synth, const struct cs_etm_place *place, u64 ip);
u64 cs_etm_synth__budget(struct cs_etm_synth *synth, const struct cs_etm_place *place);
bool cs_etm_synth__wants_branch(const struct cs_etm_synth *synth, u32 flags);
int cs_etm_synth__parallelism(const struct cs_etm_synth *synth);
void cs_etm_synth__deliver_sums(struct cs_etm_synth *synth, struct cs_etm_task *task);
void cs_etm_synth__error(struct cs_etm_synth *synth, const struct cs_etm_gap *gap);

#endif /* __PERF_CS_ETM_SYNTH_H */
