/* SPDX-License-Identifier: GPL-2.0 */
#ifndef INCLUDE__PERF_ARM_SPE_OWNER_H__
#define INCLUDE__PERF_ARM_SPE_OWNER_H__

#include "arm-spe-history.h"

struct arm_spe_owners;
struct perf_session;

/**
 * struct arm_spe_origin - what is known about an SPE record
 * @cpu: the CPU of its buffer, or -1 for a per-thread buffer
 * @tid: the thread of its buffer, or -1 for a CPU-wide event
 * @context_id: from its context packet, or (u64)-1
 * @offset: the AUX offset of its last byte
 * @time: its place among the perf events
 * @time_error: by how much that may be off
 * @timed: whether @time is its own, and not an upper limit
 */
struct arm_spe_origin {
	int cpu;
	pid_t tid;
	u64 context_id;
	u64 offset;
	u64 time;
	u32 time_error;
	bool timed;
};

struct arm_spe_owners *arm_spe_owners__new(struct perf_session *session, bool data_is_queued);
void arm_spe_owners__delete(struct arm_spe_owners *owners);

/* For the auxtrace callbacks of the same names */
int arm_spe_owners__preview_event(struct arm_spe_owners *owners, union perf_event *event);
int arm_spe_owners__process_event(struct arm_spe_owners *owners, union perf_event *event,
				  struct perf_sample *sample);

bool arm_spe_owners__wants_time(const struct arm_spe_owners *owners,
				const struct arm_spe_origin *origin);
bool arm_spe_owners__is_misdated(struct arm_spe_owners *owners,
				 const struct arm_spe_origin *origin);
bool arm_spe_owners__date(struct arm_spe_owners *owners, struct arm_spe_origin *origin, bool final);
struct arm_spe_task arm_spe_owners__find(struct arm_spe_owners *owners,
					 const struct arm_spe_origin *origin);
void arm_spe_owners__warn(const struct arm_spe_owners *owners);

#endif
