// SPDX-License-Identifier: GPL-2.0
/*
 * List the calls that took longest, each with its thread, its time and its stack.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "addr_location.h"
#include "calls.h"
#include "dso.h"
#include "map.h"
#include "symbol.h"
#include "thread.h"
#include "time-utils.h"

/* The text is made at once, since the thread's maps may change. */
struct slow_call {
	u64 duration;
	char *text;
};

struct slowest {
	struct calls_output output;
	FILE *file;
	unsigned int nr, limit;
	/* Longest first */
	struct slow_call array[];
};

static struct slowest *to_slowest(struct calls_output *output)
{
	return container_of(output, struct slowest, output);
}

static void print_site(FILE *file, struct thread *thread, u64 address)
{
	struct addr_location al;

	addr_location__init(&al);
	fprintf(file, "%18s from ", "");
	if (thread__find_symbol_fb(thread, PERF_RECORD_MISC_USER, address, &al))
		fprintf(file, "%s+%#" PRIx64, al.sym->name, al.addr - al.sym->start);
	else
		fprintf(file, "%#" PRIx64, address);
	fprintf(file, " (%s)\n", al.map ? dso__short_name(map__dso(al.map)) : "unknown");
	addr_location__exit(&al);
}

static char *describe(const struct call_track *track, u64 duration)
{
	const struct call *call = &track->stack[track->depth - 1];
	char *text, start[32], length[32];
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return NULL;

	timestamp__scnprintf_nsec(call->start, start, sizeof(start));
	scnprintf(length, sizeof(length), "%s%" PRIu64 ".%03u", call->cut ? ">" : "",
		  (u64)(duration / NSEC_PER_USEC), (unsigned int)(duration % NSEC_PER_USEC));
	fprintf(file, "%14s us  %s  at %s  in %s %d/%d\n", length, call->function->name, start,
		thread__comm_str(track->thread), track->pid, thread__tid(track->thread));

	for (size_t level = track->depth; level--;)
		print_site(file, track->thread, track->stack[level].site);

	return fclose(file) ? NULL : text;
}

static int add_call(struct calls_output *output, struct call_track *track, u64 end)
{
	const struct call *call = &track->stack[track->depth - 1];
	struct slowest *slowest = to_slowest(output);
	struct slow_call new = { .duration = end - call->start };
	unsigned int place = slowest->nr;

	if (!call->function->wanted)
		return 0;

	while (place && slowest->array[place - 1].duration < new.duration)
		place--;
	if (place == slowest->limit)
		return 0;

	new.text = describe(track, new.duration);
	if (!new.text)
		return -ENOMEM;

	if (slowest->nr == slowest->limit)
		free(slowest->array[--slowest->nr].text);

	memmove(&slowest->array[place + 1], &slowest->array[place],
		(slowest->nr++ - place) * sizeof(new));
	slowest->array[place] = new;
	return 0;
}

static void finish(struct calls_output *output)
{
	struct slowest *slowest = to_slowest(output);

	for (unsigned int i = 0; i < slowest->nr; i++) {
		fprintf(slowest->file, "%s\n", slowest->array[i].text);
		free(slowest->array[i].text);
	}

	free(slowest);
}

struct calls_output *calls_slowest__new(FILE *file, unsigned int limit)
{
	struct slowest *slowest = zalloc(sizeof(*slowest) + limit * sizeof(slowest->array[0]));

	if (!slowest)
		return NULL;

	slowest->output = (struct calls_output) { .call = add_call, .finish = finish };
	slowest->file = file;
	slowest->limit = limit;
	return &slowest->output;
}
