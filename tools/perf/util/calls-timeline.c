// SPDX-License-Identifier: GPL-2.0
/*
 * Write calls in the JSON form of the Trace Event format.
 *
 * Many calls share a timestamp, so only the order of the "B" and "E" events says
 * how they nest. A call is known to pass the filters when it ends. Its callers
 * then pass too, and their "B" events are written at that point.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "calls.h"
#include "thread.h"

struct timeline {
	struct calls_output output;
	FILE *file;
	bool any_events;
};

static struct timeline *to_timeline(struct calls_output *output)
{
	return container_of(output, struct timeline, output);
}

/* The kernel cuts a thread's name at any byte. Leave out what remains of a UTF-8 character. */
static size_t length_in_whole_characters(const unsigned char *text)
{
	size_t length = strlen((const char *)text), lead = length;

	while (lead && (text[lead - 1] & 0xc0) == 0x80)
		lead--;

	/* The first byte has a leading one for each byte of the character. */
	if (lead && text[lead - 1] >= 0xc0 && length - lead < 3 &&
	    text[lead - 1] & (0x40 >> (length - lead)))
		return lead - 1;

	return length;
}

static void write_name(FILE *file, const char *name)
{
	const unsigned char *c = (const unsigned char *)name;

	fputs("\"name\":\"", file);
	for (size_t left = length_in_whole_characters(c); left; left--, c++) {
		if (*c < ' ' || *c == '"' || *c == '\\')
			fprintf(file, "\\u%04x", *c);
		else
			putc_unlocked(*c, file);
	}
	putc_unlocked('"', file);
}

/* The caller adds any other members, and the closing brace. */
static void open_event(struct timeline *timeline, char phase, pid_t pid, pid_t tid, u64 time)
{
	fprintf(timeline->file,
		"%s{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64 ".%03u",
		timeline->any_events ? ",\n" : "", phase, pid, tid, (u64)(time / NSEC_PER_USEC),
		(unsigned int)(time % NSEC_PER_USEC));
	timeline->any_events = true;
}

/* The calls within it are written already. It must sort before them, hence the nanosecond. */
static void add_late_call(struct timeline *timeline, const struct call_track *track, u64 end)
{
	u64 start = track->stack[0].start - !!track->stack[0].start;

	open_event(timeline, 'X', track->pid, track->tid, start);
	fprintf(timeline->file, ",\"dur\":%" PRIu64 ".%03u,\"args\":{\"cut\":true},",
		(u64)((end - start) / NSEC_PER_USEC),
		(unsigned int)((end - start) % NSEC_PER_USEC));
	write_name(timeline->file, track->stack[0].function->name);
	putc_unlocked('}', timeline->file);
}

static int add_call(struct calls_output *output, struct call_track *track, u64 end)
{
	struct timeline *timeline = to_timeline(output);
	size_t level = track->depth;

	if (track->stack[0].found_late) {
		add_late_call(timeline, track, end);
		return 0;
	}

	while (level && !track->stack[level - 1].begun && track->stack[level - 1].within_wanted)
		level--;

	for (; level < track->depth; level++) {
		struct call *call = &track->stack[level];

		open_event(timeline, 'B', track->pid, track->tid, call->start);
		putc_unlocked(',', timeline->file);
		write_name(timeline->file, call->function->name);
		putc_unlocked('}', timeline->file);
		call->begun = true;
	}

	/* The format does not need the name again, but some readers do. */
	open_event(timeline, 'E', track->pid, track->tid, end);
	putc_unlocked(',', timeline->file);
	write_name(timeline->file, track->stack[track->depth - 1].function->name);
	fputs(track->stack[track->depth - 1].cut ? ",\"args\":{\"cut\":true}}" : "}",
	      timeline->file);

	return ferror_unlocked(timeline->file) ? -errno : 0;
}

static void add_name(struct timeline *timeline, const struct call_track *track, const char *kind)
{
	open_event(timeline, 'M', track->pid, track->tid, 0);
	fprintf(timeline->file, ",\"name\":\"%s_name\",\"args\":{", kind);
	write_name(timeline->file, thread__comm_str(track->thread) ?: "");
	fputs("}}", timeline->file);
}

static void name_track(struct calls_output *output, const struct call_track *track)
{
	add_name(to_timeline(output), track, "thread");
	if (track->pid == track->tid)
		add_name(to_timeline(output), track, "process");
}

static void add_mark(struct calls_output *output, pid_t pid, pid_t tid, u64 time, const char *text)
{
	struct timeline *timeline = to_timeline(output);

	open_event(timeline, 'i', max(pid, 0), max(tid, 0), time);
	fprintf(timeline->file, ",\"s\":\"%c\",", pid < 0 || tid < 0 ? 'g' : 't');
	write_name(timeline->file, text);
	putc_unlocked('}', timeline->file);
}

static void finish(struct calls_output *output)
{
	fputs("\n]}\n", to_timeline(output)->file);
	free(to_timeline(output));
}

struct calls_output *calls_timeline__new(FILE *file)
{
	struct timeline *timeline = zalloc(sizeof(*timeline));

	if (!timeline)
		return NULL;

	timeline->output = (struct calls_output) {
		.call = add_call,
		.track_done = name_track,
		.mark = add_mark,
		.finish = finish,
	};
	timeline->file = file;
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", file);
	return &timeline->output;
}
