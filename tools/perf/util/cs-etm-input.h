/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_INPUT_H
#define __PERF_CS_ETM_INPUT_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/list.h>
#include <linux/types.h>

struct cs_etm_gap;
struct cs_etm_input;
struct cs_etm_metadata;
struct perf_session;
union perf_event;

/**
 * struct cs_etm_fragment - The trace of one PERF_RECORD_AUX. It decodes by itself.
 * @ring: Counts the AUX rings from 0.
 * @data: The trace if it came through a pipe. Otherwise it is at @file_offset.
 * @cpu: The CPU that emptied the sink. Any CPU on that sink may be in the trace.
 * @pid: The task that was running then.
 * @per_thread: The trace is all that task's.
 * @time: When it was reported. Records that have no time are numbered instead.
 * @since: The same for the record before it in the ring, or 0.
 * @started: The first time after that at which tracing started on @cpu, or 0.
 * @snapshot: What came before it was meant to go.
 * @packed_size: If not 0, @file_offset is that of so many bytes of compressed trace.
 * @raw_size: The size of that trace.
 * @raw_skip: Where in it this starts.
 * @job: Set while workers have been asked to split it.
 */
struct cs_etm_fragment {
	struct list_head list;
	unsigned int ring;
	u64 aux_offset;
	u64 size;
	u64 file_offset;
	u8 *data;
	u32 packed_size, raw_size, raw_skip;
	struct cs_etm_job *job;
	int cpu;
	pid_t pid, tid;
	u64 time, since, started;
	bool per_thread;
	bool formatted;
	bool snapshot;
	bool gap_before, gap_after;
};

/**
 * struct cs_etm_consumer - Where the input goes, to be embedded.
 * @fragment: Takes it over, also on error. Those of a ring come in order.
 * @gap: A loss that no fragment stands next to.
 */
struct cs_etm_consumer {
	int (*fragment)(struct cs_etm_consumer *consumer, struct cs_etm_fragment *fragment);
	int (*gap)(struct cs_etm_consumer *consumer, const struct cs_etm_gap *gap);
};

/* The stand-in for the time of the @nth AUX record. Those between records are odd. */
static inline u64 cs_etm_record_number(u64 nth)
{
	return 2 * nth;
}

struct cs_etm_input *cs_etm_input__new(struct perf_session *session,
				       struct cs_etm_metadata *metadata, bool has_time,
				       struct cs_etm_consumer *consumer);
void cs_etm_input__delete(struct cs_etm_input *input);

int cs_etm_input__read_file(struct cs_etm_input *input);
int cs_etm_input__add_piped(struct cs_etm_input *input, union perf_event *event);
int cs_etm_input__finish(struct cs_etm_input *input);

const u8 *cs_etm_fragment__get_data(struct cs_etm_fragment *fragment,
				    struct perf_session *session);
void cs_etm_fragment__put_data(struct cs_etm_fragment *fragment);
void cs_etm_fragment__free(struct cs_etm_fragment *fragment);

#endif /* __PERF_CS_ETM_INPUT_H */
