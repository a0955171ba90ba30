// SPDX-License-Identifier: GPL-2.0
/*
 * Decode the trace of all CPUs in order of time, and in step with the other
 * records: before one is applied, all trace from before it is decoded.
 *
 *   ring 0   [fragment] [fragment] [ open ]--> lane of CPU 0 --.
 *                                          \-> lane of CPU 1 ---+--> the earliest
 *   ring 1              [fragment] [ open ]--> lane of CPU 1 --'     segment
 *
 * A ring's next fragment begins after its last one ends, so each has one open.
 */
#include "cs-etm-merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "cs-etm-lane.h"
#include "cs-etm-prefetch.h"
#include "machine.h"
#include "map.h"
#include "session.h"
#include "thread.h"
#include "time-utils.h"

/* How many of a ring's fragments the workers may be ahead */
#define FRAGMENTS_AHEAD	16

/**
 * struct cs_etm_queue - The fragments of one ring.
 * @fragments: The first is open if there are any lanes.
 * @used: How much of it has been split into lanes.
 * @last_since: The since of the last fragment. The next one starts after that.
 * @owes_gap: Trace is missing before those, and that has yet to be reported.
 */
struct cs_etm_queue {
	struct list_head list;
	struct list_head fragments;
	size_t used;
	int nr_lanes;
	u64 last_since;
	enum cs_etm_gap_cause owes_gap;
};

static struct cs_etm_merge *to_merge(struct cs_etm_consumer *consumer)
{
	return container_of(consumer, struct cs_etm_merge, consumer);
}

static struct cs_etm_fragment *first_fragment(struct cs_etm_queue *queue)
{
	return list_first_entry_or_null(&queue->fragments, struct cs_etm_fragment, list);
}

static void delete_lanes(struct list_head *lanes)
{
	while (!list_empty(lanes))
		cs_etm_lane__delete(list_first_entry(lanes, struct cs_etm_lane, list));
}

static int add_gap(struct cs_etm_consumer *consumer, const struct cs_etm_gap *gap)
{
	struct cs_etm_merge *merge = to_merge(consumer);

	if (!list_empty(&merge->gaps) &&
	    list_last_entry(&merge->gaps, struct cs_etm_gap, list)->time > gap->time)
		merge->gaps_sorted = false;

	return cs_etm_gaps__add(&merge->gaps, gap);
}

/* Show the clock the fragment's timestamps. */
static int observe(struct cs_etm_merge *merge, struct cs_etm_fragment *fragment)
{
	const u8 *trace = cs_etm_fragment__get_data(fragment, merge->synth->session);
	struct cs_etm_lane *lane;
	u64 first = 0, last = 0;
	LIST_HEAD(lanes);
	bool has_strays = false;
	ssize_t used;

	used = trace ? cs_etm_lanes__split(&lanes, fragment, trace, fragment->size, merge->metadata,
					   &has_strays) : -EIO;
	cs_etm_fragment__put_data(fragment);

	list_for_each_entry(lane, &lanes, list) {
		const struct cs_etm_segments *segments = &lane->segments;

		if (segments->nr && lane->unit->cpu == fragment->cpu)
			first = segments->array[0].timestamp;
		if (segments->nr)
			last = max(last, segments->array[segments->nr - 1].timestamp);
	}

	delete_lanes(&lanes);
	return used < 0 ? used : cs_etm_clock__observe(&merge->clock, fragment, first, last);
}

static struct cs_etm_queue *find_queue(struct cs_etm_merge *merge, size_t ring)
{
	while (merge->nr_queues <= ring) {
		struct cs_etm_queue **all, *queue;

		all = reallocarray(merge->queues, merge->nr_queues + 1, sizeof(*all));
		if (!all)
			return NULL;
		merge->queues = all;

		queue = zalloc(sizeof(*queue));
		if (!queue)
			return NULL;

		INIT_LIST_HEAD(&queue->list);
		INIT_LIST_HEAD(&queue->fragments);
		all[merge->nr_queues++] = queue;
	}

	return merge->queues[ring];
}

static int add_fragment(struct cs_etm_consumer *consumer, struct cs_etm_fragment *fragment)
{
	struct cs_etm_merge *merge = to_merge(consumer);
	struct cs_etm_queue *queue = find_queue(merge, fragment->ring);

	if (!queue) {
		cs_etm_fragment__free(fragment);
		return -ENOMEM;
	}

	if (list_empty(&queue->fragments))
		list_add_tail(&queue->list, &merge->ready);
	list_add_tail(&fragment->list, &queue->fragments);
	merge->backlog += fragment->size + sizeof(*fragment);

	return merge->clock.kind == CS_ETM_CLOCK_FITTED ? observe(merge, fragment) : 0;
}

void cs_etm_merge__init(struct cs_etm_merge *merge, struct cs_etm_metadata *metadata,
			struct cs_etm_synth *synth)
{
	merge->consumer = (struct cs_etm_consumer){ .fragment = add_fragment, .gap = add_gap };
	merge->metadata = metadata;
	merge->synth = synth;
	merge->settled = ULLONG_MAX;
	INIT_LIST_HEAD(&merge->ready);
	INIT_LIST_HEAD(&merge->lanes);
	INIT_LIST_HEAD(&merge->gaps);
}

void cs_etm_merge__exit(struct cs_etm_merge *merge)
{
	cs_etm_prefetch__delete(merge->prefetch);
	merge->prefetch = NULL;
	cs_etm_progress__finish(&merge->progress);
	delete_lanes(&merge->lanes);
	cs_etm_gaps__free(&merge->gaps);
	cs_etm_clock__exit(&merge->clock);

	while (merge->nr_queues) {
		struct cs_etm_queue *queue = merge->queues[--merge->nr_queues];
		struct cs_etm_fragment *fragment, *next;

		list_for_each_entry_safe(fragment, next, &queue->fragments, list)
			cs_etm_fragment__free(fragment);
		free(queue);
	}

	zfree(&merge->queues);
	INIT_LIST_HEAD(&merge->ready);
}

/* The record names whoever emptied a shared sink, but the loss is all its CPUs'. */
static struct cs_etm_gap gap_in(const struct cs_etm_fragment *fragment,
				enum cs_etm_gap_cause cause, u64 time)
{
	bool shared = fragment->formatted && !fragment->per_thread;

	return (struct cs_etm_gap){
		.cause = cause,
		.cpu = shared ? -1 : fragment->cpu,
		.pid = shared ? -1 : fragment->pid,
		.tid = shared ? -1 : fragment->tid,
		.time = time,
	};
}

static void report_gap(struct cs_etm_merge *merge, const struct cs_etm_gap *gap, bool one_task)
{
	struct cs_etm_tasks *tasks = &merge->synth->tasks;
	struct cs_etm_task *task = one_task ? cs_etm_tasks__slot(tasks, gap->tid) : NULL;

	if (task)
		task->has_stack = false;
	else
		tasks->nr_gaps++;

	if (gap->ongoing)
		merge->losses[gap->cpu] = CS_ETM_LOSS_ONGOING;

	cs_etm_synth__error(merge->synth, gap);
}

static void insert_lane(struct cs_etm_merge *merge, struct cs_etm_lane *lane)
{
	struct cs_etm_lane *other;

	list_del(&lane->list);
	list_for_each_entry(other, &merge->lanes, list) {
		if (!cs_etm_lane__before(other, lane))
			break;
	}
	list_add_tail(&lane->list, &other->list);
}

/* All of the queue's lanes have ended. */
static int close_fragment(struct cs_etm_merge *merge, struct cs_etm_queue *queue)
{
	struct cs_etm_fragment *fragment = first_fragment(queue);
	bool finished = queue->used == fragment->size;
	int err = 0;

	if (queue->owes_gap || (finished && fragment->gap_after)) {
		struct cs_etm_gap gap = gap_in(fragment, queue->owes_gap ?: CS_ETM_GAP_LOST,
					       fragment->time);

		queue->owes_gap = 0;
		err = add_gap(&merge->consumer, &gap);
	}

	if (finished) {
		queue->used = 0;
		merge->backlog -= fragment->size + sizeof(*fragment);
		queue->last_since = fragment->since;
		list_del(&fragment->list);
		cs_etm_fragment__free(fragment);
		cs_etm_progress__update(&merge->progress, merge->backlog);
	}

	if (!list_empty(&queue->fragments))
		list_add_tail(&queue->list, &merge->ready);

	return err;
}

/* Whether trace from between the two times can matter to --time */
static bool is_needed(const struct cs_etm_merge *merge, u64 from, u64 to)
{
	const struct cs_etm_synth *synth = merge->synth;
	const struct itrace_synth_opts *opts = &synth->opts;
	/* A stack, the samples to skip, and the search for an exec go back to the start */
	bool needs_past = synth->keeps_calls || opts->initial_skip ||
			  merge->clock.kind != CS_ETM_CLOCK_COUNTER;

	for (int i = 0; i < opts->range_num; i++) {
		const struct perf_time_interval *range = &opts->ptime_range[i];

		if ((!range->end || from <= range->end) && (needs_past || to >= range->start))
			return true;
	}

	return !opts->range_num || !synth->has_time;
}

static void ask_workers(struct cs_etm_merge *merge, struct cs_etm_queue *queue)
{
	struct cs_etm_fragment *fragment = first_fragment(queue);
	struct perf_session *session = merge->synth->session;
	u64 from = fragment->since;
	const u8 *trace;
	int nr = 0;

	list_for_each_entry_continue(fragment, &queue->fragments, list) {
		if (nr++ == FRAGMENTS_AHEAD || !is_needed(merge, from, fragment->time))
			break;

		from = fragment->since;
		if (fragment->job)
			continue;

		/* An error is met again when the fragment's turn comes. */
		trace = cs_etm_fragment__get_data(fragment, session);
		if (!trace || !cs_etm_prefetch__request(merge->prefetch, fragment, trace))
			break;
	}
}

static ssize_t split(struct cs_etm_merge *merge, struct cs_etm_queue *queue,
		     struct list_head *lanes, bool *has_strays)
{
	struct cs_etm_fragment *fragment = first_fragment(queue);
	const u8 *trace;

	if (merge->prefetch)
		ask_workers(merge, queue);
	if (fragment->job)
		return cs_etm_prefetch__take(merge->prefetch, fragment, lanes, has_strays);

	if (!is_needed(merge, queue->last_since, fragment->time))
		return fragment->size - queue->used;

	trace = cs_etm_fragment__get_data(fragment, merge->synth->session);
	if (!trace)
		return -EIO;

	return cs_etm_lanes__split(lanes, fragment, trace + queue->used,
				   fragment->size - queue->used, merge->metadata, has_strays);
}

static int open_fragment(struct cs_etm_merge *merge, struct cs_etm_queue *queue)
{
	struct cs_etm_fragment *fragment = first_fragment(queue);
	struct cs_etm_lane *lane, *next;
	bool has_strays = false;
	LIST_HEAD(lanes);
	ssize_t used;

	used = split(merge, queue, &lanes, &has_strays);
	if (used < 0) {
		delete_lanes(&lanes);
		return used;
	}

	/* The rest of a fragment follows a barrier */
	if (queue->used || fragment->gap_before)
		queue->owes_gap = CS_ETM_GAP_LOST;
	else if (has_strays && !fragment->snapshot)
		queue->owes_gap = CS_ETM_GAP_UNDECODABLE;

	queue->used += used;
	if (queue->used == fragment->size)
		cs_etm_fragment__put_data(fragment);

	list_del_init(&queue->list);
	list_for_each_entry_safe(lane, next, &lanes, list) {
		if (!cs_etm_lane__next(lane, &merge->clock)) {
			cs_etm_lane__delete(lane);
			continue;
		}

		lane->queue = queue;
		queue->nr_lanes++;
		insert_lane(merge, lane);
	}

	return queue->nr_lanes ? 0 : close_fragment(merge, queue);
}

static int open_fragments(struct cs_etm_merge *merge)
{
	LIST_HEAD(unsettled);
	int err = 0;

	while (!err && !list_empty(&merge->ready)) {
		struct cs_etm_queue *queue;

		queue = list_first_entry(&merge->ready, struct cs_etm_queue, list);
		if (first_fragment(queue)->time > merge->settled)
			list_move_tail(&queue->list, &unsettled);
		else
			err = open_fragment(merge, queue);
	}

	list_splice(&unsettled, &merge->ready);
	return err;
}

/* Decode the lane's segment. Returns 1 if that was its last, and it is gone. */
static int step(struct cs_etm_merge *merge, struct cs_etm_lane *lane)
{
	const struct cs_etm_fragment *fragment = lane->fragment;
	struct cs_etm_queue *queue = lane->queue;
	int err;

	if (queue->owes_gap) {
		struct cs_etm_gap gap = gap_in(fragment, queue->owes_gap, lane->span.latest);

		queue->owes_gap = 0;
		report_gap(merge, &gap, fragment->per_thread);
	} else if (!lane->backend && lane->segments.skipped) {
		struct cs_etm_gap gap = gap_in(fragment, CS_ETM_GAP_LOST, lane->span.latest);

		/*
		 * The loss goes on up to each CPU's own first sync. A snapshot starts
		 * anywhere, and that is no error.
		 */
		gap.cpu = lane->unit->cpu;
		merge->synth->tasks.nr_gaps++;
		if (!fragment->snapshot && !merge->synth->quiet_since_error)
			cs_etm_synth__error(merge->synth, &gap);
	}

	merge->losses[lane->unit->cpu] = CS_ETM_LOSS_NONE;
	err = cs_etm_lane__decode(lane, merge->synth, &merge->cpus[lane->unit->cpu]);
	if (err)
		return err < 0 ? err : -EINVAL;

	if (cs_etm_lane__next(lane, &merge->clock)) {
		insert_lane(merge, lane);
		return 0;
	}

	cs_etm_lane__delete(lane);
	if (--queue->nr_lanes)
		return 1;

	return close_fragment(merge, queue) ?: open_fragments(merge) ?: 1;
}

/* Decode all trace, and report all gaps, from before @until. */
int cs_etm_merge__advance(struct cs_etm_merge *merge, u64 until)
{
	int err = open_fragments(merge);

	while (err >= 0 && !session_done()) {
		struct cs_etm_lane *lane;
		struct cs_etm_gap *gap;

		if (!merge->gaps_sorted)
			cs_etm_gaps__sort(&merge->gaps);
		merge->gaps_sorted = true;

		lane = list_first_entry_or_null(&merge->lanes, struct cs_etm_lane, list);
		gap = list_first_entry_or_null(&merge->gaps, struct cs_etm_gap, list);

		if (gap && gap->time < until && (!lane || gap->time < lane->span.latest)) {
			report_gap(merge, gap, gap->cause == CS_ETM_GAP_UNTRACED_CPU);
			list_del(&gap->list);
			free(gap);
			err = merge->synth->err;
		} else if (lane && lane->span.latest < until) {
			err = step(merge, lane);
		} else {
			break;
		}
	}

	return min(err, 0);
}

static bool is_mapped(struct cs_etm_merge *merge, pid_t tid, u64 address)
{
	struct machine *host = &merge->synth->session->machines.host;
	struct thread *thread = machine__find_thread(host, -1, tid);
	struct map *map = thread ? maps__find(thread__maps(thread), address) : NULL;
	bool found = map;

	map__put(map);
	thread__put(thread);
	return found;
}

/*
 * How many of the lane's segments must be decoded to take @task up to an exec
 * at @time. The new program starts somewhere other than where the old one left.
 */
static size_t segments_before_exec(struct cs_etm_merge *merge, const struct cs_etm_lane *lane,
				   const struct cs_etm_task *task, pid_t tid, u64 time)
{
	struct cs_etm_lane ahead = *lane;
	bool starting = task->starting;
	size_t nr = 0, nr_before = 0;
	u64 resume = task->resume;

	/* The CPU was first traced after the exec */
	if (!lane->fragment->since && lane->fragment->started > time &&
	    lane->fragment->cpu == lane->unit->cpu)
		return 0;

	do {
		const struct cs_etm_segment *segment = ahead.segment;
		pid_t owner = segment->context.tid;

		if (ahead.span.earliest >= time)
			break;

		nr++;
		if (lane->fragment->per_thread)
			owner = lane->fragment->tid;
		else if (owner == -1)
			owner = merge->cpus[lane->unit->cpu].tid;

		if (owner != tid || segment->context.el || !segment->has_code)
			continue;

		/* A system call may be restarted */
		if (segment->entry && !starting && resume - segment->entry > 4)
			break;

		/* With a filter or a delay, the old program may have left no trace at all */
		if (segment->entry && starting && !is_mapped(merge, tid, segment->entry))
			break;

		starting = false;
		resume = segment->exit;
		nr_before = nr;
	} while (cs_etm_lane__next(&ahead, &merge->clock));

	return nr_before;
}

/*
 * Trace is merged as late as it can be, so where its time is vague, the last of a
 * program would come after its exec. Decode that now. Returns 1 if it is sure that
 * none is left.
 */
int cs_etm_merge__advance_to_exec(struct cs_etm_merge *merge, pid_t tid, u64 time)
{
	struct cs_etm_task *task = cs_etm_tasks__slot(&merge->synth->tasks, tid);
	int nr_lanes = 0, err = 0;

	if (!task)
		return -ENOMEM;

	while (err >= 0) {
		struct cs_etm_lane *lane;
		size_t nr = 0;

		list_for_each_entry(lane, &merge->lanes, list) {
			nr = segments_before_exec(merge, lane, task, tid, time);
			if (nr)
				break;
		}
		if (!nr)
			break;

		for (err = 0; !err && nr; nr--)
			err = step(merge, lane);
		nr_lanes++;
	}

	task->starting = true;
	return err < 0 ? err : nr_lanes <= 1;
}

/* Whether the sink of @cpu is about to report that it lost the trace of @time */
bool cs_etm_merge__in_gap(struct cs_etm_merge *merge, int cpu, u64 time)
{
	u32 sink = cs_etm_metadata__sink(merge->metadata, cpu);
	const struct cs_etm_lane *lane, *covering = NULL;

	list_for_each_entry(lane, &merge->lanes, list) {
		const struct cs_etm_fragment *fragment = lane->fragment;

		if (fragment->time >= time &&
		    cs_etm_metadata__sink(merge->metadata, fragment->cpu) == sink &&
		    (!covering || fragment->time < covering->fragment->time))
			covering = lane;
	}

	return covering && covering->queue->owes_gap == CS_ETM_GAP_LOST;
}
