/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_EVLIST_ROOM_H
#define __PERF_EVLIST_ROOM_H

#include <stdbool.h>
#include <stddef.h>

struct evlist;
struct record_opts;

/* Whether the kernel exempts this user's rings from RLIMIT_MEMLOCK */
bool may_lock_any_amount(void);

/* Whether this user may lock all the rings that the events will have */
bool evlist__can_lock(struct evlist *evlist, const struct record_opts *opts);

/*
 * Whether there are enough file descriptors and memory to open and map the events.
 * If not, @reason says what is short. @opts is NULL if there are no ring buffers.
 */
bool evlist__has_room(struct evlist *evlist, const struct record_opts *opts,
		      char *reason, size_t size);

#endif /* __PERF_EVLIST_ROOM_H */
