// SPDX-License-Identifier: GPL-2.0
/*
 * A line on the terminal that says how a long decode is getting on.
 */
#include "cs-etm-progress.h"

#include <unistd.h>

#include <linux/time64.h>
#include <subcmd/pager.h>

#include "debug.h"
#include "time-utils.h"
#include "ui/ui.h"

#define FIRST_DELAY	NSEC_PER_SEC
#define INTERVAL	(NSEC_PER_SEC / 4)
#define CLEAR_LINE	"\r\033[K"

/* The TUI has a bar of its own, and samples that are printed show progress by themselves. */
void cs_etm_progress__start(struct cs_etm_progress *progress, u64 total, bool prints_samples)
{
	/* A pager has taken stderr, but it waits for output before it takes the screen */
	bool paged = pager_in_use();

	if (quiet || use_browser > 0 || !(paged || isatty(STDERR_FILENO)) ||
	    (prints_samples && (paged || isatty(STDOUT_FILENO))))
		return;

	progress->terminal = fopen("/dev/tty", "we");
	progress->total = total;
	progress->start_time = rdclock();
	progress->due = progress->start_time + FIRST_DELAY;
}

/* @left is in the unit of the total. */
void cs_etm_progress__update(struct cs_etm_progress *progress, u64 left)
{
	double done = progress->total - left;
	u64 now;

	if (!progress->terminal)
		return;

	now = rdclock();
	if (now < progress->due || !done)
		return;

	fprintf(progress->terminal, CLEAR_LINE "Decoding trace: %.0f%%, %.0f s left",
		100 * done / progress->total,
		(now - progress->start_time) * (left / done) / NSEC_PER_SEC);
	fflush(progress->terminal);
	progress->due = now + INTERVAL;
	progress->shown = true;
}

void cs_etm_progress__finish(struct cs_etm_progress *progress)
{
	if (progress->shown)
		fputs(CLEAR_LINE, progress->terminal);
	if (progress->terminal)
		fclose(progress->terminal);

	*progress = (struct cs_etm_progress){};
}
