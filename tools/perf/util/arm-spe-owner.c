// SPDX-License-Identifier: GPL-2.0
/*
 * Decide which task each Arm SPE record belongs to. In order of preference:
 *
 * 1. The thread of a per-thread buffer.
 * 2. The record's context packet, unless those are from another PID namespace.
 * 3. The CPU's history, at the record's time or else at its AUX offset.
 * 4. Nobody. The record is kept, with a pid of -1.
 */

#include "arm-spe-owner.h"

#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "comm.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "machine.h"
#include "perf.h"
#include "session.h"
#include "symbol.h"
#include "thread.h"

/*
 * How many spans a CPU keeps from before the current event. Data that is queued
 * in advance is decoded in step with the events and needs hardly any. In a pipe
 * it comes when perf record gets round to it, and beyond this limit the owner
 * is unknown.
 */
#define PAST_SPANS_QUEUED	256
#define PAST_SPANS_PIPED	(128 * 1024)

/*
 * Context packets hold IDs from the root PID namespace, and older kernels give
 * them to any recording. No header says which namespace a recording is from.
 */
enum context_evidence {
	CONTEXT_UNTESTED,
	/* Every packet that could be checked has contradicted the history. */
	CONTEXT_FOREIGN,
	/* One has agreed. If another does not, it is the history that is wrong. */
	CONTEXT_NATIVE,
};

struct arm_spe_owners {
	struct perf_session *session;
	struct arm_spe_history *cpus;
	size_t nr_cpus;
	struct arm_spe_horizon horizon;
	enum context_evidence evidence;
	/* After this time, tasks can hand the event over with no ITRACE_START. */
	u64 first_fork;
	bool inherits;
	bool has_switch_events;
	/* With -k and no conversion for it, SPE timestamps only come near the events' clock. */
	bool other_clock;
	/* Overwritten rings are saved newest first, so wait for the sorting. */
	bool backward;
	u64 nr_records, nr_unknown;
};

struct arm_spe_owners *arm_spe_owners__new(struct perf_session *session, bool data_is_queued)
{
	struct arm_spe_owners *owners = zalloc(sizeof(*owners));
	struct evsel *evsel;

	if (!owners)
		return NULL;

	owners->session = session;
	owners->horizon.nr_past = data_is_queued ? PAST_SPANS_QUEUED : PAST_SPANS_PIPED;
	owners->first_fork = ULLONG_MAX;

	evlist__for_each_entry(session->evlist, evsel) {
		owners->inherits |= evsel->core.attr.inherit;
		owners->has_switch_events |= evsel->core.attr.context_switch;
		owners->other_clock |= evsel->core.attr.use_clockid &&
				       !session->time_convs.for_clockid;
		owners->backward |= evsel->core.attr.write_backward;
	}

	/* Data can come after the exit of its task. A pipe has no header to say so. */
	symbol_conf.keep_exited_threads = true;

	return owners;
}

void arm_spe_owners__delete(struct arm_spe_owners *owners)
{
	if (!owners)
		return;

	for (size_t cpu = 0; cpu < owners->nr_cpus; cpu++)
		arm_spe_history__exit(&owners->cpus[cpu]);
	free(owners->cpus);
	free(owners);
}

static struct arm_spe_history *cpu_history(struct arm_spe_owners *owners, int cpu)
{
	return (size_t)cpu < owners->nr_cpus ? &owners->cpus[cpu] : NULL;
}

static bool has_time(const struct perf_sample *sample)
{
	return sample->time && sample->time != (u64)-1;
}

static int add_to_history(struct arm_spe_owners *owners, union perf_event *event,
			  const struct perf_sample *sample)
{
	if (sample->cpu >= MAX_NR_CPUS || !has_time(sample))
		return 0;

	if (sample->cpu >= owners->nr_cpus) {
		void *cpus = realloc(owners->cpus, (sample->cpu + 1) * sizeof(*owners->cpus));

		if (!cpus)
			return -ENOMEM;

		owners->cpus = cpus;
		while (owners->nr_cpus <= sample->cpu)
			arm_spe_history__init(&owners->cpus[owners->nr_cpus++]);
	}

	return arm_spe_history__add(&owners->cpus[sample->cpu], event, sample, &owners->horizon);
}

int arm_spe_owners__preview_event(struct arm_spe_owners *owners, union perf_event *event)
{
	struct perf_sample sample;
	int err = 0;

	if (owners->backward || !arm_spe_history__wants(event))
		return 0;

	/* An event that does not parse is reported when it is delivered. */
	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(owners->session->evlist, event, &sample))
		err = add_to_history(owners, event, &sample);
	perf_sample__exit(&sample);

	return err;
}

int arm_spe_owners__process_event(struct arm_spe_owners *owners, union perf_event *event,
				  struct perf_sample *sample)
{
	if (!has_time(sample))
		return 0;

	owners->horizon.now = max(owners->horizon.now, sample->time);

	if (event->header.type == PERF_RECORD_FORK && owners->inherits)
		owners->first_fork = min(owners->first_fork, sample->time);

	if (owners->backward && arm_spe_history__wants(event))
		return add_to_history(owners, event, sample);

	return 0;
}

/* A rough time does for ordering, unless the owner has to come from the history. */
bool arm_spe_owners__wants_time(const struct arm_spe_owners *owners,
				const struct arm_spe_origin *origin)
{
	return !owners->other_clock || origin->cpu == -1 || origin->context_id != (u64)-1;
}

/* Whether a record claims to be from well after the kernel reported it */
bool arm_spe_owners__is_misdated(struct arm_spe_owners *owners,
				 const struct arm_spe_origin *origin)
{
	struct arm_spe_history *history = cpu_history(owners, origin->cpu);
	const struct arm_spe_span *chunk;

	if (origin->time < owners->horizon.now + NSEC_PER_SEC || !history || owners->other_clock)
		return false;

	chunk = arm_spe_history__chunk(history, origin->offset);
	return chunk && origin->time > chunk->time + NSEC_PER_SEC;
}

/*
 * Give a record that has no time of its own that of its PERF_RECORD_AUX. Returns
 * false if that may be yet to come, which it cannot once the events are @final.
 */
bool arm_spe_owners__date(struct arm_spe_owners *owners, struct arm_spe_origin *origin, bool final)
{
	struct arm_spe_history *history = cpu_history(owners, origin->cpu);
	const struct arm_spe_span *chunk;

	chunk = history ? arm_spe_history__chunk(history, origin->offset) : NULL;
	origin->time = chunk ? chunk->time - 1 : owners->horizon.now;

	return chunk || final;
}

/* The slice at the record's time, unless another task ran within its margin of error */
static const struct arm_spe_span *slice_around(struct arm_spe_history *history,
					       const struct arm_spe_origin *origin)
{
	u64 error = min_t(u64, origin->time_error, origin->time);
	const struct arm_spe_span *first = arm_spe_history__slice(history, origin->time - error);
	const struct arm_spe_span *last = arm_spe_history__slice(history, origin->time + error);

	for (const struct arm_spe_span *span = first; span && span < last; span++) {
		if (span->task.tid != last->task.tid)
			return NULL;
	}

	return first ? arm_spe_history__slice(history, origin->time) : NULL;
}

static struct arm_spe_span from_history(struct arm_spe_owners *owners,
					const struct arm_spe_origin *origin)
{
	struct arm_spe_history *history = cpu_history(owners, origin->cpu);
	struct arm_spe_span nobody = { .task = ARM_SPE_NO_TASK };
	const struct arm_spe_span *span;

	if (!history)
		return nobody;

	if (!owners->has_switch_events && (origin->tid == -1 || origin->time >= owners->first_fork))
		return nobody;

	if (origin->timed) {
		span = owners->other_clock ? NULL : slice_around(history, origin);
		return span ? *span : nobody;
	}

	span = arm_spe_history__chunk(history, origin->offset);
	if (span && span->start <= origin->offset)
		return *span;

	return (struct arm_spe_span){ .task = history->only_task };
}

/* Of the threads from before an exec, only the one that made it still runs. */
static bool became_leader(struct machine *machine, struct thread *thread, u64 time)
{
	pid_t pid = thread__pid(thread);
	struct thread *leader;
	struct comm *exec;
	bool ret;

	if (pid == -1 || pid == thread__tid(thread) || !thread__comm_set(thread) ||
	    RC_CHK_ACCESS(thread)->exited)
		return false;

	leader = machine__find_thread(machine, pid, pid);
	if (!leader)
		return false;

	exec = thread__exec_comm(leader);
	ret = exec && exec->exec && thread__comm(thread)->start < exec->start &&
	      exec->start <= time;
	thread__put(leader);

	return ret;
}

static struct arm_spe_task from_tid(struct arm_spe_owners *owners, pid_t tid, u64 time)
{
	struct machine *machine = &owners->session->machines.host;
	struct arm_spe_task task = { tid ? -1 : 0, tid };
	struct thread *thread = tid > 0 ? machine__find_thread(machine, -1, tid) : NULL;

	if (thread) {
		task.pid = thread__pid(thread);
		if (became_leader(machine, thread, time))
			task.tid = task.pid;
		thread__put(thread);
	}

	return task;
}

static struct arm_spe_task from_context(struct arm_spe_owners *owners,
					const struct arm_spe_origin *origin,
					const struct arm_spe_span *span)
{
	bool known = span->task.tid != -1;
	bool certain = known && span->kind != ARM_SPE_SPAN_SWITCHING;
	pid_t tid = origin->context_id;
	struct arm_spe_task task;

	if (known && tid == span->task.tid) {
		/* The idle task is 0 in every namespace. */
		if (certain && tid)
			owners->evidence = CONTEXT_NATIVE;
		return span->task;
	}

	if (certain && owners->evidence == CONTEXT_UNTESTED)
		owners->evidence = CONTEXT_FOREIGN;

	if (owners->evidence == CONTEXT_FOREIGN)
		return span->task;

	task = from_tid(owners, tid, origin->time);

	if (known && task.pid == -1 && owners->evidence == CONTEXT_UNTESTED)
		return span->task;

	/* CONTEXTIDR keeps a thread's old ID until the first switch after its exec. */
	if (span->kind == ARM_SPE_SPAN_EXEC && task.pid == span->task.pid &&
	    owners->has_switch_events)
		return span->task;

	return task;
}

struct arm_spe_task arm_spe_owners__find(struct arm_spe_owners *owners,
					 const struct arm_spe_origin *origin)
{
	struct arm_spe_task task;

	if (origin->cpu == -1) {
		task = from_tid(owners, origin->tid, origin->timed ? origin->time : 0);
	} else {
		struct arm_spe_span span = from_history(owners, origin);

		task = origin->context_id == (u64)-1 ? span.task :
		       from_context(owners, origin, &span);
	}

	owners->nr_records++;
	owners->nr_unknown += task.pid == -1;

	return task;
}

void arm_spe_owners__warn(const struct arm_spe_owners *owners)
{
	if (!owners->nr_unknown)
		return;

	ui__warning("The task of %llu of %llu Arm SPE samples is unknown, so they have pid -1.\n%s",
		    (unsigned long long)owners->nr_unknown, (unsigned long long)owners->nr_records,
		    owners->has_switch_events ?
		    "Record to a file with ts_enable=1. If data was lost, raise -m.\n" :
		    "Record with --switch-events, and with ts_enable=1.\n");
}
