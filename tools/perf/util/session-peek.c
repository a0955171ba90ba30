// SPDX-License-Identifier: GPL-2.0
/*
 * Look through a file's records before they are processed, also those that are
 * inside compressed records.
 */
#include "session-peek.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "compress.h"
#include "env.h"

/* A record may go on in the next compressed one, so @size bytes are left over. */
struct unpacker {
	struct zstd_data zstd;
	u8 *bytes;
	size_t size;
};

/* Returns 1 if the data is damaged. */
static int peek_inside(struct unpacker *unpacker, struct perf_session *session,
		       union perf_event *event, u64 offset, peek_events_cb_t cb, void *data)
{
	bool padded = event->header.type == PERF_RECORD_COMPRESSED2;
	size_t skip = padded ? sizeof(event->pack2) : sizeof(event->pack);
	size_t room = perf_session__env(session)->comp_mmap_len, size, at = 0;

	size = event->header.size - skip;
	if (event->header.size < skip || (padded && event->pack2.data_size > size) || !room)
		return 1;

	/* The main pass swaps them as it goes */
	if (session->header.needs_swap)
		return 0;

	if (!unpacker->bytes)
		unpacker->bytes = malloc(room + PERF_SAMPLE_MAX_SIZE);
	if (!unpacker->bytes)
		return -ENOMEM;

	size = zstd_decompress_stream(&unpacker->zstd, (void *)event + skip,
				      padded ? event->pack2.data_size : size,
				      unpacker->bytes + unpacker->size, room);
	if (!size)
		return 1;

	for (size += unpacker->size; size - at >= sizeof(event->header); at += event->header.size) {
		int err;

		event = (union perf_event *)(unpacker->bytes + at);
		if (!event->header.size || event->header.size % sizeof(u64))
			return 1;
		if (event->header.size > size - at)
			break;

		/* Only what the kernel wrote is compressed */
		if (event->header.type >= PERF_RECORD_USER_TYPE_START ||
		    perf_event__too_small(event, NULL))
			continue;

		err = cb(session, event, offset, data);
		if (err)
			return err;
	}

	unpacker->size = size - at;
	memmove(unpacker->bytes, unpacker->bytes + at, unpacker->size);
	return 0;
}

/**
 * perf_session__peek_all_events() - Call @cb for each record, in the file's order.
 * @cb: Returns 0 to go on, a positive number to stop, or an error. The trace of a
 *	PERF_RECORD_AUXTRACE may be cut short by the end of the file.
 *
 * It stops in silence where the file is damaged: the main pass reports that when
 * it gets there, having delivered all that comes before.
 */
int perf_session__peek_all_events(struct perf_session *session, peek_events_cb_t cb, void *data)
{
	u64 offset = session->header.data_offset, end = offset + session->header.data_size;
	u64 buffer[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	struct unpacker unpacker = {};
	int err = 0;

	while (!err && offset < end) {
		union perf_event *event;
		bool bad = perf_session__peek_event(session, offset, buffer, sizeof(buffer), &event,
						    NULL);
		u64 payload = 0;

		if (!event || event->header.size > end - offset)
			break;

		if (bad)
			err = event->header.size % sizeof(u64) ||
			      event->header.type == PERF_RECORD_AUXTRACE;
		else if (event->header.type == PERF_RECORD_COMPRESSED ||
			 event->header.type == PERF_RECORD_COMPRESSED2)
			err = peek_inside(&unpacker, session, event, offset, cb, data);
		else
			err = cb(session, event, offset, data);

		if (!bad && event->header.type == PERF_RECORD_AUXTRACE)
			payload = event->auxtrace.size;

		offset += event->header.size;
		if (payload > end - offset || payload % sizeof(u64))
			break;
		offset += payload;
	}

	zstd_fini(&unpacker.zstd);
	free(unpacker.bytes);
	return err < 0 ? err : 0;
}
