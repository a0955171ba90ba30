// SPDX-License-Identifier: GPL-2.0
/*
 * Convert trace timestamps to the clock of the other records.
 *
 * Without FEAT_TRF they count something else, at a rate that nothing tells us.
 * But an AUX record is written after its last timestamp, and an ITRACE_START
 * before the first one that follows it:
 *
 *   time |          a      a  .-'     a: AUX records
 *        |     a       a.-'           s: ITRACE_START records
 *        |   a     a.-'    s          The line lies under each a. The truth is
 *        |     .a-'   s               below it, by no more than the slack: the
 *        |  .-'  s                    distance to the nearest s.
 *        +--------------------- timestamp
 *
 * Trace is merged at the latest time that it can have, so the code that it needs
 * is always mapped by then.
 */
#include "cs-etm-clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "cs-etm-input.h"
#include "time-conv.h"

#define MAX_HULL	64
#define MAX_STARTS	256

struct point {
	u64 timestamp, time;
};

/**
 * struct cs_etm_fit - The line for one stretch of time.
 * @hull: The lower convex hull of the AUX records, in order.
 * @starts: The latest ITRACE_STARTs, as a ring.
 * @from: With @to, the edge of the hull that is the line.
 * @current: The line takes in every point.
 */
struct cs_etm_fit {
	struct point hull[MAX_HULL], starts[MAX_STARTS];
	size_t nr_hull, nr_starts;
	struct point from, to;
	double slope, slack;
	bool current, usable;
};

static double difference(u64 a, u64 b)
{
	return (s64)(a - b);
}

/* How far @point is above the line through @a and @b */
static double height(const struct point *point, const struct point *a, const struct point *b)
{
	return difference(point->time, a->time) -
	       difference(point->timestamp, a->timestamp) * difference(b->time, a->time) /
	       difference(b->timestamp, a->timestamp);
}

static void remove_vertex(struct cs_etm_fit *fit, size_t i)
{
	memmove(&fit->hull[i], &fit->hull[i + 1], (--fit->nr_hull - i) * sizeof(*fit->hull));
}

/* The rings are read in turn, so the points come in no order. */
static void add_to_hull(struct cs_etm_fit *fit, struct point point)
{
	size_t i = fit->nr_hull;

	while (i && fit->hull[i - 1].timestamp > point.timestamp)
		i--;
	if (i && fit->hull[i - 1].timestamp == point.timestamp)
		return;

	memmove(&fit->hull[i + 1], &fit->hull[i], (fit->nr_hull++ - i) * sizeof(point));
	fit->hull[i] = point;

	for (i = 1; i + 1 < fit->nr_hull;) {
		if (height(&fit->hull[i], &fit->hull[i - 1], &fit->hull[i + 1]) < 0) {
			i++;
			continue;
		}
		remove_vertex(fit, i);
		i -= i > 1;
	}

	/* Only a counter that drifts has so many. The newest matter most. */
	if (fit->nr_hull == MAX_HULL)
		remove_vertex(fit, 0);
}

static struct cs_etm_fit *find_fit(struct cs_etm_clock *clock, u64 time)
{
	size_t i = time_convs__suspends_before(clock->convs, time);

	if (i >= clock->nr_fits) {
		struct cs_etm_fit *fits = reallocarray(clock->fits, i + 1, sizeof(*fits));

		if (!fits)
			return NULL;

		memset(fits + clock->nr_fits, 0, (i + 1 - clock->nr_fits) * sizeof(*fits));
		clock->fits = fits;
		clock->nr_fits = i + 1;
	}

	return &clock->fits[i];
}

/* @first_timestamp is that of the fragment's own CPU. Either may be 0, for none. */
int cs_etm_clock__observe(struct cs_etm_clock *clock, const struct cs_etm_fragment *fragment,
			  u64 first_timestamp, u64 last_timestamp)
{
	struct cs_etm_fit *fit = find_fit(clock, fragment->time);

	if (!fit)
		return -ENOMEM;

	if (last_timestamp)
		add_to_hull(fit, (struct point){ last_timestamp, fragment->time });
	if (first_timestamp && fragment->started)
		fit->starts[fit->nr_starts++ % MAX_STARTS] =
			(struct point){ first_timestamp, fragment->started };

	fit->current = false;
	return 0;
}

static void draw_line(struct cs_etm_fit *fit)
{
	size_t longest = 0;

	fit->current = true;
	fit->usable = false;
	if (fit->nr_hull < 2)
		return;

	for (size_t i = 1; i + 1 < fit->nr_hull; i++) {
		if (fit->hull[i + 1].timestamp - fit->hull[i].timestamp >
		    fit->hull[longest + 1].timestamp - fit->hull[longest].timestamp)
			longest = i;
	}

	fit->from = fit->hull[longest];
	fit->to = fit->hull[longest + 1];
	fit->slope = difference(fit->to.time, fit->from.time) /
		     difference(fit->to.timestamp, fit->from.timestamp);

	/* A start above the line was not the fragment's first: the CPU was tracing already */
	fit->slack = difference(fit->to.time, fit->from.time);
	for (size_t i = 0; i < min_t(size_t, fit->nr_starts, MAX_STARTS); i++) {
		double depth = -height(&fit->starts[i], &fit->from, &fit->to);

		if (depth >= 0 && depth < fit->slack) {
			fit->slack = depth;
			fit->usable = fit->slope > 0;
		}
	}
}

static u64 offset_time(u64 time, double offset, u64 limit)
{
	double result = time + offset;

	if (result <= 0)
		return 0;
	return result >= limit ? limit : time + (s64)offset;
}

static void fitted_span(struct cs_etm_fit *fit, u64 timestamp, struct cs_etm_span *span)
{
	double length, along, doubt, beyond;

	if (!fit->current)
		draw_line(fit);
	if (!fit->usable)
		return;

	/* Either end of the edge may be off by the slack, which tilts the rest of the line */
	length = difference(fit->to.time, fit->from.time);
	along = difference(timestamp, fit->from.timestamp) * fit->slope;
	beyond = along < 0 ? -along : along > length ? along - length : 0;
	doubt = fit->slack * beyond / length;

	span->earliest = offset_time(fit->from.time, along - doubt - fit->slack, span->latest);
	span->latest = offset_time(fit->from.time, along + doubt, span->latest);
}

/* When trace in @fragment ran that has @timestamp, which is 0 if it has none */
struct cs_etm_span cs_etm_clock__span(struct cs_etm_clock *clock,
				      const struct cs_etm_fragment *fragment, u64 timestamp)
{
	struct cs_etm_span span = { min(fragment->since, fragment->time), fragment->time };

	if (timestamp && clock->kind == CS_ETM_CLOCK_COUNTER) {
		u32 error = 0;
		u64 time = time_convs__to_time(clock->convs, timestamp, &error);

		/* Otherwise it is damaged, or follows a suspend that the recording lacks */
		if (time <= fragment->time + error)
			span = (struct cs_etm_span){ time - min_t(u64, time, error), time };
	} else if (timestamp && clock->kind == CS_ETM_CLOCK_FITTED) {
		struct cs_etm_fit *fit = find_fit(clock, fragment->time);

		if (fit)
			fitted_span(fit, timestamp, &span);
	}

	return span;
}

void cs_etm_clock__exit(struct cs_etm_clock *clock)
{
	zfree(&clock->fits);
	clock->nr_fits = 0;
}
