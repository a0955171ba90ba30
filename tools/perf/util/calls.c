// SPDX-License-Identifier: GPL-2.0
/*
 * Give each call in an instruction trace its function, its start and its end.
 *
 * The decoder keeps the thread stacks, and has updated one by the time that its
 * sample of a call or a return comes here. This only mirrors the stack's depth,
 * so it is right about signals and longjmp() wherever the decoder is.
 */
#include "calls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "addr_location.h"
#include "dso.h"
#include "event.h"
#include "hashmap.h"
#include "map.h"
#include "sample.h"
#include "strlist.h"
#include "symbol.h"
#include "thread.h"
#include "thread-stack.h"
#include "time-utils.h"

#define EXCEPTION_FLAGS	(PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_SYSCALLRET)
/* Above any thread's ID: the idle task of CPU n is shown as this plus n. */
#define IDLE_TID	10000000

struct calls {
	struct calls_filter filter;
	struct calls_output *output;
	/* By thread ID */
	struct hashmap tracks;
	/* By the address of the symbol, the dso or the name that each stands for */
	struct hashmap functions;
	unsigned long nr_passed;
};

static size_t hash_key(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool same_key(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

struct calls *calls__new(const struct calls_filter *filter, struct calls_output *output)
{
	struct calls *calls = zalloc(sizeof(*calls));

	if (!calls)
		return NULL;

	calls->filter = *filter;
	calls->output = output;
	hashmap__init(&calls->tracks, hash_key, same_key, NULL);
	hashmap__init(&calls->functions, hash_key, same_key, NULL);
	return calls;
}

/* A library's function is called by way of its entry in the PLT. */
static bool is_wanted(struct strlist *functions, char *name)
{
	char *suffix = strstr(name, "@plt");
	bool wanted = !functions || strlist__has_entry(functions, name);

	if (!wanted && suffix) {
		*suffix = '\0';
		wanted = strlist__has_entry(functions, name);
		*suffix = '@';
	}

	return wanted;
}

static const struct call_function *get_function(struct calls *calls, const void *key,
						const char *name, bool is_symbol)
{
	struct call_function *function;

	if (hashmap__find(&calls->functions, key, &function))
		return function;

	function = malloc(sizeof(*function) + strlen(name) + sizeof("[]"));
	if (!function || hashmap__add(&calls->functions, key, function)) {
		free(function);
		return NULL;
	}

	sprintf(function->name, is_symbol || name[0] == '[' ? "%s" : "[%s]", name);
	function->wanted = is_wanted(calls->filter.functions, function->name);
	return function;
}

static const struct call_function *function_at(struct calls *calls, struct thread *thread,
					       u8 cpumode, u64 address)
{
	static const char unknown[] = "unknown";
	const struct call_function *function;
	struct addr_location al;

	addr_location__init(&al);
	if (thread__find_symbol_fb(thread, cpumode, address, &al))
		function = get_function(calls, al.sym, al.sym->name, true);
	else if (al.map)
		function = get_function(calls, map__dso(al.map), dso__short_name(map__dso(al.map)),
					false);
	else
		function = get_function(calls, unknown, unknown, false);
	addr_location__exit(&al);

	return function;
}

static const struct call_function *callee(struct calls *calls, struct thread *thread,
					  const struct perf_sample *sample)
{
	static const char system_call[] = "system call", interrupt[] = "interrupt or fault";
	const char *name = sample->flags & PERF_IP_FLAG_SYSCALLRET ? system_call : interrupt;

	if (sample->flags & EXCEPTION_FLAGS)
		return get_function(calls, name, name, false);

	return function_at(calls, thread, sample->cpumode, sample->addr);
}

static int push(struct call_track *track, struct call call)
{
	if (!call.function)
		return -ENOMEM;

	if (track->depth == track->room) {
		size_t room = 2 * track->room ?: 64;
		struct call *stack = reallocarray(track->stack, room, sizeof(*stack));

		if (!stack)
			return -ENOMEM;
		track->stack = stack;
		track->room = room;
	}

	call.within_wanted = call.function->wanted ||
			     (track->depth && track->stack[track->depth - 1].within_wanted);
	track->stack[track->depth++] = call;
	return 0;
}

/* If a call passes, so does its caller if that is within_wanted. A timeline relies on it. */
static bool passes(const struct calls_filter *filter, const struct call *call, u64 end)
{
	if (!call->within_wanted || end - call->start < filter->min_duration)
		return false;

	for (int i = 0; i < filter->nr_ranges; i++) {
		const struct perf_time_interval *range = &filter->ranges[i];

		if (end >= range->start && (!range->end || call->start <= range->end))
			return true;
	}

	return !filter->nr_ranges;
}

static int unwind(struct calls *calls, struct call_track *track, size_t depth, u64 end, bool cut)
{
	int err = 0;

	for (; track->depth > depth && !err; track->depth--) {
		struct call *call = &track->stack[track->depth - 1];

		call->cut |= cut;
		if (passes(&calls->filter, call, end)) {
			calls->nr_passed++;
			err = calls->output->call(calls->output, track, end);
		}
	}

	return err;
}

static int end_track(struct calls *calls, struct call_track *track)
{
	int err;

	if (!track->thread)
		return 0;

	err = unwind(calls, track, 0, track->last_time, /*cut=*/true);
	if (calls->output->track_done)
		calls->output->track_done(calls->output, track);
	thread__zput(track->thread);
	return err;
}

static struct call_track *get_track(struct calls *calls, struct thread *thread, int cpu)
{
	long tid = thread__tid(thread) ?: IDLE_TID + cpu;
	struct call_track *track;
	int err;

	if (!hashmap__find(&calls->tracks, tid, &track)) {
		track = zalloc(sizeof(*track));
		if (!track || hashmap__add(&calls->tracks, tid, track)) {
			free(track);
			return ERR_PTR(-ENOMEM);
		}
	}

	if (track->thread && RC_CHK_EQUAL(track->thread, thread))
		return track;

	/* The ID may have been another thread's. */
	err = end_track(calls, track);
	if (err)
		return ERR_PTR(err);

	track->thread = thread__get(thread);
	track->pid = thread__pid(thread);
	track->tid = tid;
	track->traced_since = 0;
	return track;
}

static u64 return_address(struct thread *thread, int cpu, size_t level)
{
	bool trace_end;

	return thread_stack__frame(thread, cpu, level, &trace_end);
}

/* Calls that were under way when the thread began, as after fork() */
static int inherit(struct calls *calls, struct call_track *track, size_t depth,
		   const struct perf_sample *sample, u64 now)
{
	int err = 0;

	while (track->depth < depth && !err) {
		u64 inside = track->depth + 1 < depth ?
			return_address(track->thread, sample->cpu, track->depth + 1) - 1 :
			sample->flags & PERF_IP_FLAG_CALL ? sample->ip : sample->addr;

		err = push(track, (struct call) {
			.function = function_at(calls, track->thread, sample->cpumode, inside),
			.site = return_address(track->thread, sample->cpu, track->depth) - 1,
			.start = now,
			.cut = true,
		});
	}

	return err;
}

/* The return of a call that was made before the thread's trace began, or in a gap */
static int return_from_unseen(struct calls *calls, struct call_track *track,
			      const struct perf_sample *sample, u64 now)
{
	return push(track, (struct call) {
			.function = function_at(calls, track->thread, sample->cpumode, sample->ip),
			.site = sample->addr ? sample->addr - 1 : 0,
			.start = track->traced_since,
			.cut = true,
			.found_late = true,
		}) ?: unwind(calls, track, 0, now, /*cut=*/true);
}

/* For each sample of a call, a return, or the beginning or end of the trace */
int calls__branch(struct calls *calls, struct thread *thread, const struct perf_sample *sample)
{
	struct call_track *track = get_track(calls, thread, sample->cpu);
	size_t depth = thread_stack__depth(thread, sample->cpu);
	u64 now, nr_drops = thread_stack__nr_drops(thread, sample->cpu);
	bool pushed;
	int err = 0;

	if (IS_ERR(track))
		return PTR_ERR(track);

	/* Where times are estimated, those of two CPUs may overlap. */
	now = max(sample->time, track->last_time);

	if (!track->traced_since || nr_drops != track->nr_drops) {
		err = unwind(calls, track, 0, track->last_time, /*cut=*/true);
		track->traced_since = now;
		track->nr_drops = nr_drops;
	}
	track->last_time = now;
	if (err)
		return err;

	if (!depth && !track->depth && sample->ip &&
	    (sample->flags & (PERF_IP_FLAG_RETURN | EXCEPTION_FLAGS)) == PERF_IP_FLAG_RETURN)
		return return_from_unseen(calls, track, sample, now);

	/* Some calls get no frame, such as those of code that is not traced. */
	pushed = (sample->flags & PERF_IP_FLAG_CALL) && depth &&
		 return_address(thread, sample->cpu, depth - 1) == sample->ip + sample->insn_len;
	depth -= pushed;

	err = unwind(calls, track, depth, now, /*cut=*/false) ?:
	      inherit(calls, track, depth, sample, now);
	if (err || !pushed)
		return err;

	return push(track, (struct call) {
		.function = callee(calls, thread, sample),
		.site = sample->ip,
		.start = now,
	});
}

/* Ends the calls that have not returned, finishes the output, and frees both. */
int calls__finish(struct calls *calls, unsigned long *nr_passed)
{
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry(&calls->tracks, entry, bucket) {
		struct call_track *track = entry->pvalue;

		err = end_track(calls, track) ?: err;
		free(track->stack);
		free(track);
	}

	calls->output->finish(calls->output);
	*nr_passed = calls->nr_passed;

	hashmap__for_each_entry(&calls->functions, entry, bucket)
		free(entry->pvalue);

	hashmap__clear(&calls->tracks);
	hashmap__clear(&calls->functions);
	free(calls);
	return err;
}
