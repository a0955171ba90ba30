/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CALLS_H
#define __PERF_CALLS_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>
#include <linux/types.h>

struct perf_sample;
struct perf_time_interval;
struct strlist;
struct thread;

/* A symbol, all of a file's code that has none, or a kind of exception */
struct call_function {
	/* Whether the filter asks for it, or there is no filter */
	bool wanted;
	char name[];
};

/**
 * struct call - a frame on a thread's stack
 * @function: what was called
 * @site: an address in the instruction that called it
 * @start: the time of the call, or else of the first trace within it
 * @cut: the call or the return is not in the trace, so it took longer than it seems
 * @found_late: only its return is in the trace, so the calls within it did not know of it
 * @within_wanted: it or one of its callers has a function that is wanted
 * @begun: for the use of the output, and false at first
 */
struct call {
	const struct call_function *function;
	u64 site;
	u64 start;
	bool cut;
	bool found_late;
	bool within_wanted;
	bool begun;
};

/* The calls of one thread, or of one CPU's idle task */
struct call_track {
	struct thread *thread;
	pid_t pid, tid;
	struct call *stack;
	size_t depth, room;
	u64 traced_since, last_time;
	u64 nr_drops;
};

/* @track_done and @mark may be NULL. */
struct calls_output {
	/* The innermost call of @track has ended, and has passed the filters. Returns an errno. */
	int (*call)(struct calls_output *output, struct call_track *track, u64 end);
	/* No more comes for @track. */
	void (*track_done)(struct calls_output *output, const struct call_track *track);
	/* Something has happened to a thread, or to all if @tid is -1. */
	void (*mark)(struct calls_output *output, pid_t pid, pid_t tid, u64 time, const char *text);
	/* Writes what is left, and frees @output. */
	void (*finish)(struct calls_output *output);
};

struct calls_filter {
	u64 min_duration;
	struct strlist *functions;
	struct perf_time_interval *ranges;
	int nr_ranges;
};

struct calls *calls__new(const struct calls_filter *filter, struct calls_output *output);
int calls__branch(struct calls *calls, struct thread *thread, const struct perf_sample *sample);
int calls__finish(struct calls *calls, unsigned long *nr_passed);

struct calls_output *calls_timeline__new(FILE *file);
struct calls_output *calls_slowest__new(FILE *file, unsigned int limit);

#endif /* __PERF_CALLS_H */
