// SPDX-License-Identifier: GPL-2.0
/*
 * Undo the CoreSight formatter, which interleaves trace units in frames:
 *
 *   byte    0       1     2       3         14      15
 *         ID/data  data  ID/data  data ... ID/data  flags
 *
 * An even byte is an ID if its bit 0 is set. Its flag then says that the next
 * byte still belongs to the old ID. Otherwise its flag is the data's bit 0.
 */
#include "cs-etm-frames.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#define EVEN_BIT_0	0x0001000100010001ULL
/* A frame of these is the barrier that the drivers put where trace is missing */
#define TWO_FULL_SYNCS	0x7fffffff7fffffffULL
#define MARK_SPACING	256

static int make_room(struct cs_etm_run *run, size_t more)
{
	size_t needed = run->size + more + CS_ETM_RUN_PADDING;
	u8 *bytes;

	if (needed <= run->allocated)
		return 0;

	needed = max(needed, 4 * run->allocated);
	bytes = realloc(run->bytes, needed);
	if (!bytes)
		return -ENOMEM;

	run->bytes = bytes;
	run->allocated = needed;
	return 0;
}

static int add_mark(struct cs_etm_run *run, size_t in_frames)
{
	if (run->nr_marks && in_frames < run->marks[run->nr_marks - 1].in_frames + MARK_SPACING)
		return 0;

	if (!run->nr_marks || is_power_of_2(run->nr_marks)) {
		void *marks = reallocarray(run->marks, 2 * run->nr_marks + 1, sizeof(*run->marks));

		if (!marks)
			return -ENOMEM;
		run->marks = marks;
	}

	run->marks[run->nr_marks++] = (struct cs_etm_mark){ run->size, in_frames };
	return 0;
}

/* Move bits 0 to 3 to bit 0 of the even bytes. */
static u64 spread(u8 flags)
{
	return (flags & 0xf) * 0x0000200040008001ULL & EVEN_BIT_0;
}

static void put_byte(struct cs_etm_run *run, u8 byte)
{
	if (run)
		run->bytes[run->size++] = byte;
}

/* @current is NULL for an ID that is no trace unit's, and has room for a frame. */
static int split_frame(const u8 *frame, size_t offset, struct cs_etm_run *runs,
		       struct cs_etm_run **current)
{
	for (int i = 0; i < CS_ETM_FRAME_SIZE; i += 2) {
		bool flag = frame[CS_ETM_FRAME_SIZE - 1] >> (i / 2) & 1;
		struct cs_etm_run *owner_of_next = *current;
		u8 id = frame[i] >> 1;

		if (frame[i] & 1) {
			*current = id && id < CS_ETM_NR_TRACE_IDS ? &runs[id] : NULL;
			if (*current &&
			    (make_room(*current, CS_ETM_FRAME_SIZE) || add_mark(*current, offset)))
				return -ENOMEM;
			if (!flag)
				owner_of_next = *current;
		} else {
			put_byte(*current, frame[i] | flag);
		}

		if (i + 2 < CS_ETM_FRAME_SIZE)
			put_byte(owner_of_next, frame[i + 1]);
	}

	return 0;
}

/**
 * cs_etm_frames__split() - Sort frames into a run for each trace ID.
 * @runs: Start empty. The caller frees them, also after an error.
 *
 * Return: How many bytes were used, or an error. It stops at a barrier that
 * follows any data, since decoding must start afresh there.
 */
ssize_t cs_etm_frames__split(const u8 *frames, size_t size,
			     struct cs_etm_run runs[CS_ETM_NR_TRACE_IDS])
{
	struct cs_etm_run *run = NULL;
	bool has_data = false;
	size_t at;

	for (at = 0; size - at >= CS_ETM_FRAME_SIZE; at += CS_ETM_FRAME_SIZE) {
		u64 low = get_unaligned_le64(frames + at);
		u64 high = get_unaligned_le64(frames + at + 8);

		if (run && make_room(run, CS_ETM_FRAME_SIZE))
			return -ENOMEM;

		if (!((low | high) & EVEN_BIT_0)) {
			if (!run)
				continue;
			put_unaligned_le64(low | spread(high >> 56), run->bytes + run->size);
			put_unaligned_le64(high | spread(high >> 60), run->bytes + run->size + 8);
			run->size += CS_ETM_FRAME_SIZE - 1;
		} else if (low == TWO_FULL_SYNCS && high == TWO_FULL_SYNCS) {
			if (has_data)
				break;
		} else {
			has_data = true;
			if (split_frame(frames + at, at, runs, &run))
				return -ENOMEM;
		}
	}

	for (int id = 0; id < CS_ETM_NR_TRACE_IDS; id++) {
		if (runs[id].bytes)
			memset(runs[id].bytes + runs[id].size, 0, CS_ETM_RUN_PADDING);
	}

	return size - at < CS_ETM_FRAME_SIZE ? size : at;
}

/* For a sink that has one source, and no formatter */
int cs_etm_run__copy(struct cs_etm_run *run, const u8 *bytes, size_t size)
{
	if (make_room(run, size))
		return -ENOMEM;

	memcpy(run->bytes, bytes, size);
	memset(run->bytes + size, 0, CS_ETM_RUN_PADDING);
	run->size = size;
	return 0;
}

/* Roughly where in the sink the byte at @offset was */
size_t cs_etm_run__arrival(const struct cs_etm_run *run, size_t offset)
{
	size_t low = 0, high = run->nr_marks;

	if (!high)
		return offset;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (run->marks[middle].in_run <= offset)
			low = middle;
		else
			high = middle;
	}

	return run->marks[low].in_frames + offset - run->marks[low].in_run;
}

void cs_etm_run__exit(struct cs_etm_run *run)
{
	free(run->bytes);
	free(run->marks);
	memset(run, 0, sizeof(*run));
}
