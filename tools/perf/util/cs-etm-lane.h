/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_LANE_H
#define __PERF_CS_ETM_LANE_H

#include "cs-etm-clock.h"
#include "cs-etm-decoder/cs-etm-frames.h"
#include "cs-etm-decoder/cs-etm-segments.h"
#include "cs-etm-flow.h"

struct cs_etm_metadata;
struct cs_etm_queue;
struct cs_etm_sched;

/**
 * struct cs_etm_lane - One CPU's part of a fragment, on its way through a decoder.
 * @list: With @queue, for the merge.
 * @segment: The next of @segments to decode, which ran in @span. NULL before the first.
 * @generation: That of the image when the decoder last read from it.
 * @guessed: It has been reported that the thread is in doubt.
 */
struct cs_etm_lane {
	struct list_head list;
	struct cs_etm_queue *queue;
	const struct cs_etm_fragment *fragment;
	const struct cs_etm_unit *unit;
	struct cs_etm_run run;
	struct cs_etm_segments segments;
	const struct cs_etm_segment *segment;
	struct cs_etm_span span;
	struct cs_etm_backend *backend;
	struct cs_etm_flow flow;
	u64 generation;
	bool guessed;
};

ssize_t cs_etm_lanes__split(struct list_head *lanes, const struct cs_etm_fragment *fragment,
			    const u8 *trace, size_t size, const struct cs_etm_metadata *metadata,
			    bool *has_strays);
bool cs_etm_lane__next(struct cs_etm_lane *lane, struct cs_etm_clock *clock);
bool cs_etm_lane__before(const struct cs_etm_lane *a, const struct cs_etm_lane *b);
int cs_etm_lane__decode(struct cs_etm_lane *lane, struct cs_etm_synth *synth,
			const struct cs_etm_sched *sched);
void cs_etm_lane__delete(struct cs_etm_lane *lane);

#endif /* __PERF_CS_ETM_LANE_H */
