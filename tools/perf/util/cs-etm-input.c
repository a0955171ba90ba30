// SPDX-License-Identifier: GPL-2.0
/*
 * Turn a recording into fragments of trace. The kernel describes each piece of
 * an AUX ring with a PERF_RECORD_AUX. perf record saves any number of pieces at
 * once, as the buffer of a PERF_RECORD_AUXTRACE:
 *
 *   AUX offset -->
 *   records   |  1  | 2 |      |   3   | 4 |
 *   buffers   |       A        |     B     |
 *                       ^ a record was dropped, so there is a gap before 3
 *
 * Either may come first in the input, so both wait in their ring for the other.
 * Every size and offset from the input is checked here.
 */
#include "cs-etm-input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "auxtrace-zstd.h"
#include "cs-etm-decoder/cs-etm-frames.h"
#include "cs-etm-gaps.h"
#include "cs-etm-metadata.h"
#include "data.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "sample.h"
#include "session-peek.h"

/* A piped buffer's size is believed only as far as its bytes arrive */
#define FIRST_READ_SIZE	(64 * 1024)

struct buffer {
	struct list_head list;
	u64 offset, size, file_offset;
	u8 *data;
	/* Not 0 if it is compressed, and is left in the file */
	u32 packed_size, raw_size;
	int cpu;
	pid_t tid;
	/* The input ends in the middle of it */
	bool cut;
};

struct ring {
	struct list_head records, buffers;
	unsigned int nr;
	/* Where the next record should start, if one has been seen */
	u64 next_offset;
	u64 last_time;
	bool has_records;
};

struct cs_etm_input {
	struct perf_session *session;
	struct cs_etm_metadata *metadata;
	struct cs_etm_consumer *consumer;
	/* By CPU, or by thread if @per_thread. The first buffer tells which. */
	struct intlist *rings;
	struct list_head early_records;
	bool knows_mode, per_thread;
	bool has_time;
	/* The kernel dropped some records for want of room */
	bool records_lost;
	bool snapshot;
	u64 nr_records, latest_time;
	u64 started[MAX_NR_CPUS];
	/* Its trace has no frames, so it comes from a TRBE */
	bool has_own_sink[MAX_NR_CPUS];
};

struct cs_etm_input *cs_etm_input__new(struct perf_session *session,
				       struct cs_etm_metadata *metadata, bool has_time,
				       struct cs_etm_consumer *consumer)
{
	struct cs_etm_input *input = zalloc(sizeof(*input));

	if (!input)
		return NULL;

	input->session = session;
	input->metadata = metadata;
	input->consumer = consumer;
	input->has_time = has_time;
	INIT_LIST_HEAD(&input->early_records);

	input->rings = intlist__new(NULL);
	if (!input->rings)
		zfree(&input);
	return input;
}

static void drop_buffer(struct buffer *buffer)
{
	list_del(&buffer->list);
	free(buffer->data);
	free(buffer);
}

static void drop_records(struct list_head *records)
{
	struct cs_etm_fragment *record, *next;

	list_for_each_entry_safe(record, next, records, list)
		free(record);
}

void cs_etm_input__delete(struct cs_etm_input *input)
{
	struct int_node *node;

	if (!input)
		return;

	intlist__for_each_entry(node, input->rings) {
		struct ring *ring = node->priv;

		while (ring && !list_empty(&ring->buffers))
			drop_buffer(list_first_entry(&ring->buffers, struct buffer, list));
		if (ring)
			drop_records(&ring->records);
		free(ring);
	}

	while (!intlist__empty(input->rings))
		intlist__remove(input->rings, intlist__first(input->rings));
	intlist__delete(input->rings);
	drop_records(&input->early_records);
	free(input);
}

static struct ring *find_ring(struct cs_etm_input *input, int cpu, pid_t tid)
{
	u32 key = input->per_thread ? tid : cpu;
	struct int_node *node = intlist__findnew(input->rings, key);
	struct ring *ring;

	if (!node || node->priv)
		return node ? node->priv : NULL;

	ring = zalloc(sizeof(*ring));
	if (!ring) {
		intlist__remove(input->rings, node);
		return NULL;
	}

	INIT_LIST_HEAD(&ring->records);
	INIT_LIST_HEAD(&ring->buffers);
	ring->nr = intlist__nr_entries(input->rings) - 1;
	node->priv = ring;
	return ring;
}

static struct cs_etm_gap gap_at(struct cs_etm_input *input, enum cs_etm_gap_cause cause,
				const struct cs_etm_fragment *record)
{
	return (struct cs_etm_gap){
		.cause = cause,
		.cpu = record ? record->cpu : -1,
		.pid = record ? record->pid : -1,
		.tid = record ? record->tid : -1,
		.time = record ? record->time : input->latest_time + 1,
	};
}

static int add_gap(struct cs_etm_input *input, enum cs_etm_gap_cause cause,
		   const struct cs_etm_fragment *record)
{
	struct cs_etm_gap gap = gap_at(input, cause, record);

	return input->consumer->gap(input->consumer, &gap);
}

/* The record's trace is in no buffer. Between two snapshots, it was meant to go. */
static int give_up(struct cs_etm_input *input, struct cs_etm_fragment *record)
{
	int err = record->snapshot ? 0 : add_gap(input, CS_ETM_GAP_LOST, record);

	pr_debug("CS ETM: No buffer has AUX offset %#llx of CPU %d, thread %d\n",
		 (__u64)record->aux_offset, record->cpu, record->tid);
	free(record);
	return err;
}

/* Give out the part of @record that is in @buffer. */
static int emit(struct cs_etm_input *input, struct ring *ring, struct cs_etm_fragment *record,
		const struct buffer *buffer)
{
	u64 skip = record->aux_offset - buffer->offset;

	if (record->size > buffer->size - skip) {
		record->size = buffer->size - skip;
		record->gap_after = true;
	}

	record->ring = ring->nr;
	record->per_thread = input->per_thread;
	record->file_offset = buffer->file_offset + (buffer->packed_size ? 0 : skip);
	record->packed_size = buffer->packed_size;
	record->raw_size = buffer->raw_size;
	record->raw_skip = skip;
	if (buffer->data) {
		record->file_offset = 0;
		record->data = memdup(buffer->data + skip, record->size);
		if (!record->data) {
			free(record);
			return -ENOMEM;
		}
	}

	return input->consumer->fragment(input->consumer, record);
}

/* A snapshot has the newest trace only, and may start inside a record. */
static void trim_to_snapshot(struct cs_etm_fragment *record, const struct buffer *buffer)
{
	u64 end = record->aux_offset + record->size;

	if (end <= buffer->offset || record->size <= end - buffer->offset)
		return;

	record->size = end - buffer->offset;
	if (record->formatted)
		record->size = round_down(record->size, CS_ETM_FRAME_SIZE);
	record->aux_offset = end - record->size;
}

static int match(struct cs_etm_input *input, struct ring *ring)
{
	int err = 0;

	while (!err && !list_empty(&ring->records) && !list_empty(&ring->buffers)) {
		struct buffer *buffer = list_first_entry(&ring->buffers, struct buffer, list);
		u64 buffer_end = buffer->offset + buffer->size;
		struct cs_etm_fragment *record;

		record = list_first_entry(&ring->records, struct cs_etm_fragment, list);
		if (buffer->cut && !record->snapshot ? record->aux_offset >= buffer_end :
		    record->aux_offset + record->size > buffer_end) {
			drop_buffer(buffer);
			continue;
		}

		list_del(&record->list);
		if (record->snapshot)
			trim_to_snapshot(record, buffer);

		if (record->size && record->aux_offset - buffer->offset < buffer->size)
			err = emit(input, ring, record, buffer);
		else
			err = give_up(input, record);
	}

	return err;
}

static int queue_record(struct cs_etm_input *input, struct cs_etm_fragment *record)
{
	struct ring *ring = find_ring(input, record->cpu, record->tid);

	if (!ring) {
		free(record);
		return -ENOMEM;
	}

	/* Bytes whose own record did not fit in the data ring */
	if (!record->snapshot && record->formatted && ring->has_records &&
	    record->aux_offset > ring->next_offset)
		record->gap_before = true;

	record->since = ring->last_time;
	ring->last_time = record->time;
	ring->next_offset = record->aux_offset + record->size;
	ring->has_records = true;

	list_add_tail(&record->list, &ring->records);
	return match(input, ring);
}

static enum cs_etm_gap_cause cause_of_empty_record(struct cs_etm_input *input, u64 flags, int cpu)
{
	if (!(flags & PERF_AUX_FLAG_PARTIAL))
		return CS_ETM_GAP_LOST;
	if (flags & PERF_AUX_FLAG_COLLISION)
		return CS_ETM_GAP_BUSY;

	return cpu >= 0 && !input->metadata->bound[cpu] ? CS_ETM_GAP_UNTRACED_CPU : CS_ETM_GAP_LOST;
}

static int add_empty_record(struct cs_etm_input *input, const struct cs_etm_fragment *record,
			    u64 flags)
{
	struct cs_etm_gap gap = gap_at(input, cause_of_empty_record(input, flags, record->cpu),
				       record);

	/* A TRBE says once that its ring is full, however long that lasts */
	gap.ongoing = (flags & PERF_AUX_FLAG_TRUNCATED) && record->cpu >= 0 &&
		      input->has_own_sink[record->cpu];
	return input->consumer->gap(input->consumer, &gap);
}

static int add_record(struct cs_etm_input *input, const struct perf_record_aux *aux,
		      const struct perf_sample *sample)
{
	bool gap = aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
				 PERF_AUX_FLAG_COLLISION);
	struct cs_etm_fragment *copy, record = {
		.aux_offset = aux->aux_offset,
		.size = aux->aux_size,
		.cpu = sample->cpu < MAX_NR_CPUS ? (int)sample->cpu : -1,
		.pid = sample->pid,
		.tid = sample->tid,
		.formatted = !(aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW),
		.snapshot = aux->flags & PERF_AUX_FLAG_OVERWRITE,
	};

	record.time = input->has_time ? min_t(u64, sample->time, LLONG_MAX) :
					cs_etm_record_number(++input->nr_records);
	input->latest_time = max(input->latest_time, record.time);
	input->snapshot |= record.snapshot;

	if (!record.size)
		return gap ? add_empty_record(input, &record, aux->flags) : 0;

	/* In snapshot mode the offset is that of its end */
	if (record.snapshot) {
		record.size = min(record.size, record.aux_offset);
		record.aux_offset -= record.size;
	}

	/* A shared sink keeps the newest trace. TRBE stops when it is full. */
	record.gap_before = gap && record.formatted;
	record.gap_after = gap && !record.formatted;

	if (record.cpu >= 0) {
		record.started = input->started[record.cpu];
		input->started[record.cpu] = 0;
		input->has_own_sink[record.cpu] = !record.formatted;
	}

	copy = memdup(&record, sizeof(record));
	if (!copy)
		return -ENOMEM;

	if (input->knows_mode)
		return queue_record(input, copy);

	list_add_tail(&copy->list, &input->early_records);
	return 0;
}

static int read_piped_trace(struct cs_etm_input *input, struct buffer *buffer, u64 size)
{
	while (buffer->size < size && !buffer->cut) {
		size_t more = min(size - buffer->size, max_t(u64, buffer->size, FIRST_READ_SIZE));
		u8 *data = realloc(buffer->data, buffer->size + more);

		if (!data)
			return -ENOMEM;

		buffer->data = data;
		if (perf_data__read(input->session->data, data + buffer->size, more) ==
		    (ssize_t)more)
			buffer->size += more;
		else
			buffer->cut = true;
	}

	return 0;
}

/*
 * Returns bytes of the data section, or NULL with a message. If they had to be
 * read, @copy is set for the caller to free.
 */
static u8 *get_bytes(struct perf_session *session, u64 offset, size_t size, u8 **copy)
{
	if (session->one_mmap && offset >= session->one_mmap_offset)
		return session->one_mmap_addr + (offset - session->one_mmap_offset);

	*copy = malloc(size);
	if (*copy && preadn(perf_data__fd(session->data), *copy, size, offset) == (ssize_t)size)
		return *copy;

	pr_err("CS ETM Trace: Cannot read the trace at offset %#llx: %m\n", (__u64)offset);
	zfree(copy);
	return NULL;
}

/* Returns NULL with a message. */
static u8 *unpack(const struct auxtrace_zstd *packed, u64 skip, size_t size)
{
	u8 *trace = malloc(size);
	int err = trace ? auxtrace_zstd__unpack(packed, skip, trace, size) : -ENOMEM;

	if (!err)
		return trace;

	errno = -err;
	pr_warning_once("CS ETM Trace: Cannot decompress the trace: %m\n");
	free(trace);
	return NULL;
}

/* Give @buffer the size of its trace. In a file, that is decompressed when it is needed. */
static int open_packed(struct cs_etm_input *input, struct buffer *buffer, u32 raw_size)
{
	struct auxtrace_zstd packed = {
		.data = buffer->data,
		.size = min_t(u64, buffer->size, UINT_MAX),
		.raw_size = raw_size,
	};
	u8 *copy = NULL;

	if (!packed.size)
		return 0;

	if (!packed.data)
		packed.data = get_bytes(input->session, buffer->file_offset, packed.size, &copy);
	buffer->size = packed.data ? auxtrace_zstd__available(&packed) : 0;
	buffer->cut |= buffer->size < raw_size;
	free(copy);

	if (!buffer->data) {
		buffer->packed_size = packed.size;
		buffer->raw_size = raw_size;
		return packed.data ? 0 : -EIO;
	}

	buffer->data = unpack(&packed, 0, buffer->size);
	free(packed.data);
	if (!buffer->data)
		buffer->size = 0;
	return buffer->data ? 0 : -EIO;
}

/* @offset is that of the record in a file. */
static int add_buffer(struct cs_etm_input *input, const struct perf_record_auxtrace *event,
		      u64 offset)
{
	const struct perf_header *header = &input->session->header;
	struct cs_etm_fragment *record, *next;
	struct buffer *buffer;
	struct ring *ring;
	int err = 0;

	if (!input->knows_mode) {
		input->knows_mode = true;
		input->per_thread = event->cpu == (u32)-1;
	}

	list_for_each_entry_safe(record, next, &input->early_records, list) {
		list_del(&record->list);
		err = queue_record(input, record);
		if (err)
			return err;
	}

	ring = find_ring(input, event->cpu, event->tid);
	buffer = ring ? zalloc(sizeof(*buffer)) : NULL;
	if (!buffer)
		return -ENOMEM;

	buffer->offset = event->offset;
	buffer->cpu = event->cpu < MAX_NR_CPUS ? (int)event->cpu : -1;
	buffer->tid = event->tid;
	list_add_tail(&buffer->list, &ring->buffers);

	if (perf_data__is_pipe(input->session->data)) {
		err = read_piped_trace(input, buffer, event->size);
	} else {
		buffer->file_offset = offset + event->header.size;
		buffer->size = min_t(u64, event->size,
				     header->data_offset + header->data_size - buffer->file_offset);
		buffer->cut = buffer->size < event->size;
	}

	if (!err && event->raw_size)
		err = open_packed(input, buffer, event->raw_size);

	if (buffer->cut && perf_data__is_pipe(input->session->data)) {
		pr_err("CS ETM Trace: The input ends in the middle of a trace buffer\n");
		return match(input, ring) ?: -EIO;
	}

	return err ?: match(input, ring);
}

/* Returns 1 for a record that is damaged, and has been reported. */
static int add_event(struct perf_session *session, union perf_event *event, u64 offset, void *data)
{
	struct cs_etm_input *input = data;
	u32 type = event->header.type;
	struct perf_sample sample;
	struct evsel *evsel;
	int err = 0;

	if (type == PERF_RECORD_AUXTRACE)
		return add_buffer(input, &event->auxtrace, offset);

	if (type != PERF_RECORD_AUX && type != PERF_RECORD_AUX_OUTPUT_HW_ID &&
	    type != PERF_RECORD_ITRACE_START && type != PERF_RECORD_LOST_SAMPLES)
		return 0;

	/* One that does not parse is reported when it is delivered */
	evsel = evlist__event2evsel(session->evlist, event);
	perf_sample__init(&sample, /*all=*/false);
	if (!evsel || evsel->core.attr.type != input->metadata->pmu_type ||
	    evsel__parse_sample(evsel, event, &sample))
		goto out;

	if (type == PERF_RECORD_AUX) {
		err = add_record(input, &event->aux, &sample);
	} else if (type == PERF_RECORD_AUX_OUTPUT_HW_ID) {
		err = cs_etm_metadata__bind(input->metadata, sample.cpu,
					    event->aux_output_hw_id.hw_id);
		if (err == -EINVAL) {
			pr_err("CS ETM Trace: Skipping the PERF_RECORD_AUX_OUTPUT_HW_ID at offset %#llx\n",
			       (__u64)offset);
			err = 0;
		}
	} else if (type == PERF_RECORD_LOST_SAMPLES) {
		input->records_lost = true;
	} else if (input->has_time && sample.cpu < MAX_NR_CPUS && !input->started[sample.cpu]) {
		input->started[sample.cpu] = sample.time;
	}
out:
	perf_sample__exit(&sample);
	return err;
}

/* Give out all of a file, before its records are processed. */
int cs_etm_input__read_file(struct cs_etm_input *input)
{
	return perf_session__peek_all_events(input->session, add_event, input) ?:
	       cs_etm_input__finish(input);
}

/* Take a record as it comes out of a pipe. That of a buffer is followed by its trace. */
int cs_etm_input__add_piped(struct cs_etm_input *input, union perf_event *event)
{
	return add_event(input->session, event, 0, input);
}

/* A file that has no AUX records at all: each buffer is taken as it is. */
static int emit_whole_buffers(struct cs_etm_input *input, struct ring *ring)
{
	struct buffer *buffer;

	list_for_each_entry(buffer, &ring->buffers, list) {
		struct cs_etm_fragment *record = buffer->size ? zalloc(sizeof(*record)) : NULL;
		int err;

		if (!buffer->size)
			continue;
		if (!record)
			return -ENOMEM;

		*record = (struct cs_etm_fragment){
			.aux_offset = buffer->offset,
			.size = buffer->size,
			.cpu = buffer->cpu,
			.pid = -1,
			.tid = buffer->tid,
			.time = LLONG_MAX,
			.formatted = true,
			.snapshot = true,
		};
		err = emit(input, ring, record, buffer);
		if (err)
			return err;
	}

	return 0;
}

static int give_up_all(struct cs_etm_input *input, struct list_head *records)
{
	struct cs_etm_fragment *record, *next;
	int err = 0;

	list_for_each_entry_safe(record, next, records, list) {
		list_del(&record->list);
		err = give_up(input, record) ?: err;
	}

	return err;
}

/* Whether the ring ends with trace that no record describes. A buffer is padded. */
static bool has_orphans(const struct ring *ring)
{
	const struct buffer *last = list_last_entry(&ring->buffers, struct buffer, list);

	return !list_empty(&ring->buffers) &&
	       last->offset + last->size >= ring->next_offset + sizeof(u64);
}

/* Nothing more will come, so what still waits is lost. */
int cs_etm_input__finish(struct cs_etm_input *input)
{
	/* The kernel flags the record after one that it drops, but there may be none */
	bool lost = input->records_lost;
	int err = give_up_all(input, &input->early_records);
	struct int_node *node;

	intlist__for_each_entry(node, input->rings) {
		struct ring *ring = node->priv;

		if (!input->latest_time)
			err = err ?: emit_whole_buffers(input, ring);
		else if (!input->snapshot)
			lost |= has_orphans(ring);

		err = err ?: give_up_all(input, &ring->records);
	}

	return err ?: lost ? add_gap(input, CS_ETM_GAP_LOST, NULL) : 0;
}

/* Returns NULL, with a message, if the file cannot be read. */
const u8 *cs_etm_fragment__get_data(struct cs_etm_fragment *fragment, struct perf_session *session)
{
	struct auxtrace_zstd packed = { NULL, fragment->packed_size, fragment->raw_size };
	u8 *copy = NULL;

	if (fragment->data)
		return fragment->data;

	/* The input has checked that the fragment lies within the data section */
	if (!packed.size)
		return get_bytes(session, fragment->file_offset, fragment->size, &fragment->data);

	packed.data = get_bytes(session, fragment->file_offset, packed.size, &copy);
	if (packed.data)
		fragment->data = unpack(&packed, fragment->raw_skip, fragment->size);
	free(copy);
	return fragment->data;
}

void cs_etm_fragment__put_data(struct cs_etm_fragment *fragment)
{
	if (fragment->file_offset)
		zfree(&fragment->data);
}

void cs_etm_fragment__free(struct cs_etm_fragment *fragment)
{
	if (fragment)
		free(fragment->data);
	free(fragment);
}
