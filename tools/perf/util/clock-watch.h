/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CLOCK_WATCH_H
#define __PERF_CLOCK_WATCH_H

#include "synthetic-events.h"

struct clock_watch;
struct record_opts;

struct clock_watch *clock_watch__new(const struct record_opts *opts);
void clock_watch__delete(struct clock_watch *watch);
int clock_watch__fd(const struct clock_watch *watch);
int clock_watch__start(struct clock_watch *watch);
int clock_watch__check(struct clock_watch *watch, const struct perf_tool *tool,
		       perf_event__handler_t process);
int clock_watch__repeat(struct clock_watch *watch, const struct perf_tool *tool,
			perf_event__handler_t process);

#endif /* __PERF_CLOCK_WATCH_H */
