// SPDX-License-Identifier: GPL-2.0
/*
 * Open an evsel's events ahead of the loop in evsel.c, on workers.
 *
 * That loop still visits every cell in order, and does all the logging and every
 * fallback. It only finds most of them open already. A cell that failed here is
 * left closed, for the loop to fail on by itself.
 */

#include <unistd.h>
#include <internal/xyarray.h>
#include <perf/threadmap.h>

#include "evlist.h"
#include "evlist-open-ahead.h"
#include "evsel.h"
#include "evsel-open.h"
#include "perf-sys.h"
#include "workers.h"

static int *cell_fd(const struct evsel_cells *cells, int row, int column)
{
	return xyarray__entry(cells->evsel->core.fd, row, column);
}

static bool is_pending(const struct evsel_cells *cells, int row, int column)
{
	return row > cells->row || (row == cells->row && column >= cells->column);
}

static void open_cell(const struct evsel_cells *cells, int row, int column)
{
	/* The kernel writes to it if it objects to its size. */
	struct perf_event_attr attr = cells->evsel->core.attr;
	struct evsel_cell cell;

	if (!is_pending(cells, row, column))
		return;

	cell = evsel_cells__get(cells, row, column);

	/* A pid of 0 would mean this worker. */
	*cell_fd(cells, row, column) = cell.group_fd == -2 || !cell.pid ? -1 :
		sys_perf_event_open(&attr, cell.pid, cell.cpu.cpu, cell.group_fd,
				    cells->evsel->open_flags);
}

static void open_column(size_t column, void *data)
{
	const struct evsel_cells *cells = data;

	for (int row = cells->row; row < cells->end; row++)
		open_cell(cells, row, column);
}

static void open_row(size_t item, void *data)
{
	const struct evsel_cells *cells = data;

	for (int column = 0; column < perf_thread_map__nr(cells->threads); column++)
		open_cell(cells, cells->row + item, column);
}

/*
 * The thread that opens an event is its owner. CoreSight tells sessions apart by
 * that, and needs it to be alive when the AUX area is mapped.
 */
static bool needs_one_owner(struct evsel *evsel)
{
	struct evsel *pos;

	if (evsel->evlist) {
		evlist__for_each_entry(evsel->evlist, pos) {
			if (evsel__is_aux_event(pos))
				return true;
		}
	}

	return evsel__is_aux_event(evsel);
}

/* Open the next cell and all after it, if that is worth it. */
void evsel_cells__open_ahead(struct evsel_cells *cells)
{
	size_t nr_columns = perf_thread_map__nr(cells->threads), nr_rows = cells->end - cells->row;
	unsigned int nr_workers = workers__wanted(nr_rows * nr_columns - cells->column);

	cells->opened_ahead = nr_workers > 1 && !needs_one_owner(cells->evsel) &&
			      !evsel__has_ahead(cells->evsel);
	if (!cells->opened_ahead)
		return;

	/* A task's events share a lock in the kernel, and so do a CPU's. */
	if (nr_columns >= nr_rows)
		workers__run(nr_workers, nr_columns, open_column, cells);
	else
		workers__run(nr_workers, nr_rows, open_row, cells);
}

/* Close what was opened ahead. Returns whether there was anything. */
bool evsel_cells__discard_ahead(struct evsel_cells *cells)
{
	bool any = false;

	for (int row = cells->row; cells->opened_ahead && row < cells->end; row++) {
		for (int column = 0; column < perf_thread_map__nr(cells->threads); column++) {
			int *fd = cell_fd(cells, row, column);

			if (is_pending(cells, row, column) && *fd >= 0) {
				close(*fd);
				*fd = -1;
				any = true;
			}
		}
	}

	cells->opened_ahead = false;
	return any;
}
