/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_FLOW_H
#define __PERF_CS_ETM_FLOW_H

#include "cs-etm-decoder/cs-etm-backend.h"
#include "cs-etm-gaps.h"
#include "cs-etm-synth.h"

/**
 * struct cs_etm_flow - Follows one CPU through one fragment, as a decoder's client.
 * @place: Of the last instruction.
 * @task: Whose code is being read. It may be ahead of @place.
 * @earliest: How much earlier than @place's time the trace may really be.
 * @fixed_tid: The thread, if all of the fragment is its own, or else -1.
 * @other_tid: The thread according to the other records, or -1.
 * @tracing: There has been a trace begin, and no trace end since.
 * @last: The last range, with no instructions if there is none since the begin.
 * @pending: A branch whose target is yet to come, if it has any flags.
 * @return_address: That of @pending, if it is a call or an exception.
 * @last_time: That of @last. OpenCSD may give its cycle count with the next segment.
 * @uncounted: How many instructions have run since the last cycle count.
 * @counting: That count was after the trace began, so the next is for those alone.
 * @read_failure: Why the last read gave nothing.
 * @reported: The last error, if no code has been decoded since, or else 0.
 */
struct cs_etm_flow {
	struct cs_etm_client client;
	struct cs_etm_synth *synth;
	struct cs_etm_place place;
	struct cs_etm_task *task;
	struct cs_etm_context context;
	u64 earliest;
	pid_t fixed_tid, other_tid;
	bool tracing;
	bool waits_are_waypoints;
	struct cs_etm_range last;
	struct cs_etm_branch pending;
	u64 return_address;
	u64 last_time;
	u64 uncounted;
	bool counting;
	enum cs_etm_gap_cause read_failure, reported;
};

void cs_etm_flow__init(struct cs_etm_flow *flow, struct cs_etm_synth *synth, int cpu,
		       pid_t fixed_tid);
void cs_etm_flow__find_task(struct cs_etm_flow *flow);
void cs_etm_flow__prepare(struct cs_etm_flow *flow);
void cs_etm_flow__end(struct cs_etm_flow *flow);
void cs_etm_flow__warn(struct cs_etm_flow *flow, enum cs_etm_gap_cause cause, u64 address);
void cs_etm_flow__fail(struct cs_etm_flow *flow, enum cs_etm_gap_cause cause, u64 address);
void cs_etm_flow__inherit_stack(struct cs_etm_synth *synth, struct cs_etm_task *child,
				struct cs_etm_task *parent);

#endif /* __PERF_CS_ETM_FLOW_H */
