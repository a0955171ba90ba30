// SPDX-License-Identifier: GPL-2.0
/*
 * Take one CPU's trace from a fragment through a decoder, a segment at a time.
 */
#include "cs-etm-lane.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/zalloc.h>

#include "cs-etm-cache.h"
#include "cs-etm-decoder/cs-etm-native.h"
#include "cs-etm-image.h"
#include "cs-etm-input.h"
#include "cs-etm-metadata.h"
#include "cs-etm-sched.h"
#include "debug.h"

/* It takes over @run. */
static int add_lane(struct list_head *lanes, const struct cs_etm_fragment *fragment,
		    const struct cs_etm_unit *unit, struct cs_etm_run *run)
{
	struct cs_etm_lane *lane = zalloc(sizeof(*lane));

	if (!lane)
		return -ENOMEM;

	lane->fragment = fragment;
	lane->unit = unit;
	lane->run = *run;
	*run = (struct cs_etm_run){};
	list_add_tail(&lane->list, lanes);
	return cs_etm_segments__cut(&lane->segments, unit, lane->run.bytes, lane->run.size);
}

/**
 * cs_etm_lanes__split() - Add a lane to @lanes for each CPU in @trace.
 * @has_strays: Set if any trace is from no known CPU, or comes before a sync.
 *
 * Return: How many bytes were used, as for cs_etm_frames__split(), or an error.
 */
ssize_t cs_etm_lanes__split(struct list_head *lanes, const struct cs_etm_fragment *fragment,
			    const u8 *trace, size_t size, const struct cs_etm_metadata *metadata,
			    bool *has_strays)
{
	struct cs_etm_run runs[CS_ETM_NR_TRACE_IDS] = {};
	struct cs_etm_lane *lane;
	ssize_t used;

	if (fragment->formatted)
		used = cs_etm_frames__split(trace, size, runs);
	else
		used = cs_etm_run__copy(&runs[0], trace, size) ?: (ssize_t)size;

	for (int id = 0; id < CS_ETM_NR_TRACE_IDS; id++) {
		const struct cs_etm_unit *unit;

		if (used >= 0 && runs[id].size) {
			unit = id ? cs_etm_metadata__source(metadata, fragment->cpu, id) :
				    cs_etm_metadata__unit(metadata, fragment->cpu) ?:
				    metadata->first;
			if (unit)
				used = add_lane(lanes, fragment, unit, &runs[id]) ?: used;
			else
				*has_strays = true;
		}
		cs_etm_run__exit(&runs[id]);
	}

	list_for_each_entry(lane, lanes, list) {
		if (lane->segments.skipped)
			*has_strays = true;
	}

	return used;
}

static size_t segments_left(const struct cs_etm_lane *lane)
{
	return lane->segments.nr - (lane->segment ? lane->segment - lane->segments.array + 1 : 0);
}

/* Move on to the next segment, or return false. */
bool cs_etm_lane__next(struct cs_etm_lane *lane, struct cs_etm_clock *clock)
{
	const struct cs_etm_segment *previous = lane->segment;
	u64 latest = lane->span.latest;

	if (!segments_left(lane))
		return false;

	lane->segment = previous ? previous + 1 : lane->segments.array;
	if (!previous || lane->segment->timestamp != previous->timestamp) {
		lane->span = cs_etm_clock__span(clock, lane->fragment, lane->segment->timestamp);
		lane->span.latest = max(lane->span.latest, latest);
	}

	return true;
}

/* Timestamps that cannot be converted still give the order, and so does the sink. */
bool cs_etm_lane__before(const struct cs_etm_lane *a, const struct cs_etm_lane *b)
{
	if (a->span.latest != b->span.latest)
		return a->span.latest < b->span.latest;
	if (a->segment->timestamp != b->segment->timestamp)
		return a->segment->timestamp < b->segment->timestamp;

	return a->fragment == b->fragment &&
	       cs_etm_run__arrival(&a->run, a->segment->bytes - a->run.bytes) <
	       cs_etm_run__arrival(&b->run, b->segment->bytes - b->run.bytes);
}

static int start_decoder(struct cs_etm_lane *lane, struct cs_etm_synth *synth)
{
	cs_etm_flow__init(&lane->flow, synth, lane->unit->cpu,
			  lane->fragment->per_thread ? lane->fragment->tid : -1);
	lane->flow.waits_are_waypoints = cs_etm_native__waits_are_waypoints(lane->unit);

	lane->backend = cs_etm_choice__new_backend(&synth->choice, &synth->opts, lane->unit,
						   &lane->segments);
	if (!lane->backend) {
		pr_err("CS ETM Trace: Cannot make a decoder for the trace unit of CPU %d\n",
		       lane->unit->cpu);
		return -EINVAL;
	}

	lane->backend->client = &lane->flow.client;
	lane->generation = cs_etm_image__generation(synth->image);
	return 0;
}

static void end_segment(struct cs_etm_lane *lane)
{
	enum cs_etm_segment_end end = lane->segment->end;

	if (end > CS_ETM_END_TRACE_OFF || !segments_left(lane))
		lane->backend->reset(lane->backend);

	if (end == CS_ETM_END_OVERFLOW)
		cs_etm_flow__fail(&lane->flow, CS_ETM_GAP_OVERFLOW, 0);
	else if (end == CS_ETM_END_CORRUPT)
		cs_etm_flow__fail(&lane->flow, CS_ETM_GAP_UNDECODABLE, 0);
	else if (end == CS_ETM_END_TRACE_OFF || !segments_left(lane))
		cs_etm_flow__end(&lane->flow);
}

/* Decode the current segment. @sched is that of the lane's CPU. */
int cs_etm_lane__decode(struct cs_etm_lane *lane, struct cs_etm_synth *synth,
			const struct cs_etm_sched *sched)
{
	const struct cs_etm_segment *segment = lane->segment;
	u64 generation = cs_etm_image__generation(synth->image);
	struct cs_etm_flow *flow = &lane->flow;
	pid_t other_tid = -1;
	bool guessed = false;

	if (!lane->backend && start_decoder(lane, synth))
		return -EINVAL;

	flow->place.time = lane->span.latest;
	flow->earliest = lane->span.earliest;
	if (flow->fixed_tid == -1 && segment->context.tid == -1)
		other_tid = cs_etm_sched__tid(sched, &lane->span, &guessed);

	if (!flow->task || other_tid != flow->other_tid || generation != lane->generation) {
		lane->generation = generation;
		if (lane->backend->forget_code)
			lane->backend->forget_code(lane->backend);
		flow->other_tid = other_tid;
		cs_etm_flow__find_task(flow);
	}
	if (synth->err)
		return synth->err;

	if (guessed && !lane->guessed && segment->has_code) {
		lane->guessed = true;
		cs_etm_flow__warn(flow, CS_ETM_GAP_UNKNOWN_TASK, 0);
	}

	cs_etm_cache__trim(synth);
	cs_etm_flow__prepare(flow);
	lane->backend->decode(lane->backend, segment->bytes, segment->size);

	if (segment->has_code && !segment->context.el) {
		flow->task->starting = false;
		flow->task->resume = segment->exit;
	}

	end_segment(lane);
	return synth->err;
}

void cs_etm_lane__delete(struct cs_etm_lane *lane)
{
	list_del(&lane->list);
	if (lane->backend)
		lane->backend->free(lane->backend);
	cs_etm_run__exit(&lane->run);
	free(lane->segments.array);
	free(lane);
}
