/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A streaming session, and what the ETR's sink operations call for one.
 */

#ifndef _CORESIGHT_TMC_STREAM_H
#define _CORESIGHT_TMC_STREAM_H

#include <linux/coresight.h>
#include <linux/err.h>
#include <linux/ktime.h>
#include <linux/types.h>

struct etr_buf;
struct etr_perf_buffer;
struct perf_event;
struct perf_output_handle;
struct tmc_drvdata;

/**
 * struct tmc_stream_buf - One of a session's two capture buffers.
 * @etr_buf:	The memory, and once stopped, where the trace is in it.
 * @after_gap:	Trace was lost between the previous buffer and this one's.
 * @draining:	Being copied to a ring. Cleared without the lock.
 */
struct tmc_stream_buf {
	struct etr_buf	*etr_buf;
	bool		after_gap;
	bool		draining;
};

/**
 * struct tmc_stream - A streaming session.
 * @node:	In drvdata->streams, unless the session is for one thread.
 * @users:	Number of AUX rings in the session, under drvdata->idr_mutex.
 * @owner:	The ID of the perf session that the events are in.
 * @fixed_us:	The period that the user chose, or 0 to adapt it.
 * @lossless:	Its events have attr::lossless.
 * @bufs:	The capture buffers.
 * @active:	Index of the buffer that the ETR was last given.
 * @failed:	The ETR did not start on that buffer.
 * @has_level:	CBUFLEVEL has been seen to say how full the buffer is.
 * @gap:	Trace was lost, and the next buffer to be stopped must say so.
 * @dropping:	The last trace was dropped whole. Not under the lock.
 * @drop_shown:	An empty record has said so, since the last CPU joined. Likewise.
 * @members:	The CPUs that are tracing.
 * @nr_members:	Length of @members.
 * @nr_idle:	How many of them are running the idle task.
 * @load:	The data rate that @deadline allows for.
 * @nr_waiting:	How many members are in the round, with their sources held.
 * @round:	Incremented to end a round.
 * @paced_us:	The period that suits the recent data rate.
 * @period_us:	The current period.
 * @wait_us:	The time-out of the next round.
 * @started:	When the active buffer began to fill.
 * @deadline:	When the next round is due.
 */
struct tmc_stream {
	struct list_head	node;
	unsigned int		users;
	int			owner;
	u32			fixed_us;
	bool			lossless;

	struct tmc_stream_buf	bufs[2];
	unsigned int		active;
	bool			failed;
	bool			has_level;
	bool			gap;
	bool			dropping;
	bool			drop_shown;

	struct list_head	members;
	unsigned int		nr_members;
	unsigned int		nr_idle;
	u32			load;
	unsigned int		nr_waiting;
	unsigned int		round;

	u32			paced_us;
	u32			period_us;
	u32			wait_us;
	ktime_t			started;
	ktime_t			deadline;
};

#ifdef CONFIG_CORESIGHT_TMC_ETR_STREAM

extern const struct attribute_group tmc_stream_group;

struct etr_buf *tmc_stream_get(struct tmc_drvdata *drvdata,
			       struct etr_perf_buffer *ring,
			       struct perf_event *event, int nr_pages);
void tmc_stream_put(struct tmc_drvdata *drvdata, struct tmc_stream *stream);
bool tmc_stream_lacks_buffer(struct tmc_stream *stream);
bool tmc_stream_is_crowded(struct tmc_stream *stream);
void tmc_stream_join(struct tmc_drvdata *drvdata, struct etr_perf_buffer *ring,
		     struct perf_output_handle *handle);
unsigned long tmc_stream_update_buffer(struct tmc_drvdata *drvdata);
void tmc_stream_disable(struct tmc_drvdata *drvdata);
void tmc_stream_set_cpu_state(enum coresight_cpu_state state);
bool tmc_stream_stall(bool give_up);
void tmc_stream_sync(void);

#else

static inline struct etr_buf *tmc_stream_get(struct tmc_drvdata *drvdata,
					     struct etr_perf_buffer *ring,
					     struct perf_event *event,
					     int nr_pages)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void tmc_stream_put(struct tmc_drvdata *drvdata,
				  struct tmc_stream *stream)
{
}

static inline bool tmc_stream_lacks_buffer(struct tmc_stream *stream)
{
	return false;
}

static inline bool tmc_stream_is_crowded(struct tmc_stream *stream)
{
	return false;
}

static inline void tmc_stream_join(struct tmc_drvdata *drvdata,
				   struct etr_perf_buffer *ring,
				   struct perf_output_handle *handle)
{
}

static inline unsigned long tmc_stream_update_buffer(struct tmc_drvdata *drvdata)
{
	return 0;
}

static inline void tmc_stream_disable(struct tmc_drvdata *drvdata)
{
}

static inline void tmc_stream_set_cpu_state(enum coresight_cpu_state state)
{
}

static inline bool tmc_stream_stall(bool give_up)
{
	return false;
}

#endif /* CONFIG_CORESIGHT_TMC_ETR_STREAM */

#endif /* _CORESIGHT_TMC_STREAM_H */
