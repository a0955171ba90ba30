/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the ETR's sink operations call for a streaming event.
 */

#ifndef _CORESIGHT_TMC_STREAM_H
#define _CORESIGHT_TMC_STREAM_H

#include <linux/err.h>

struct etr_buf;
struct etr_perf_buffer;
struct perf_event;
struct perf_output_handle;
struct tmc_drvdata;
struct tmc_stream;

#ifdef CONFIG_CORESIGHT_TMC_ETR_STREAM

extern const struct attribute_group tmc_stream_group;

struct etr_buf *tmc_stream_get(struct tmc_drvdata *drvdata,
			       struct etr_perf_buffer *ring,
			       struct perf_event *event, int nr_pages);
void tmc_stream_put(struct tmc_drvdata *drvdata, struct tmc_stream *stream);
void tmc_stream_join(struct tmc_drvdata *drvdata, struct etr_perf_buffer *ring,
		     struct perf_output_handle *handle);
unsigned long tmc_stream_update_buffer(struct tmc_drvdata *drvdata);
void tmc_stream_disable(struct tmc_drvdata *drvdata);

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

#endif /* CONFIG_CORESIGHT_TMC_ETR_STREAM */

#endif /* _CORESIGHT_TMC_STREAM_H */
