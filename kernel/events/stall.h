/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_STALL_H
#define _KERNEL_EVENTS_STALL_H

#include <linux/time64.h>
#include <linux/types.h>

struct perf_buffer;
struct perf_event;

/* What a task waits for is checked this often, even if nothing signals it */
#define PERF_STALL_POLL_NS	NSEC_PER_MSEC

/* stall.c */
void perf_stall_release(struct perf_event *event);

/* stall_reader.c */
u64 perf_reader_timeout_ns(void);
bool perf_reader_is_behind(struct perf_buffer *rb);
bool perf_reader_wait(struct perf_buffer *rb, int nr_wakeups);
void perf_reader_release(struct perf_buffer *rb);
int perf_reader_attach(struct perf_buffer *rb);
void perf_reader_detach(struct perf_buffer *rb);

#endif /* _KERNEL_EVENTS_STALL_H */
