// SPDX-License-Identifier: GPL-2.0
/*
 * What perf record says at the end about CoreSight trace that was lost.
 */
#include "cs-etm-loss.h"

#include <linux/perf_event.h>
#include <internal/xyarray.h>
#include <perf/event.h>
#include <perf/evsel.h>

#include <internal/lib.h>

#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"
#include "../../../util/sample.h"
#include "cs-etm-stream.h"

/* Returns -1 if the record does not say. */
static int cpu_of(struct evlist *evlist, union perf_event *event)
{
	struct perf_sample sample;
	int cpu = -1;

	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(evlist, event, &sample) && sample.cpu < MAX_NR_CPUS)
		cpu = sample.cpu;
	perf_sample__exit(&sample);

	return cpu;
}

void cs_etm_loss__count(struct cs_etm_loss *loss, const struct cs_etm_plan *plan,
			struct evlist *evlist, union perf_event *event)
{
	/* Older kernels report any failure to start in the same way */
	u64 busy_flags = plan->topology.from_kernel ?
			 PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION : PERF_AUX_FLAG_TRUNCATED;
	bool raw, empty;
	u64 flags;
	int cpu;

	if (event->header.type == PERF_RECORD_AUX_OUTPUT_HW_ID) {
		cpu = cpu_of(evlist, event);
		if (cpu >= 0)
			__set_bit(cpu, loss->started.bits);
		return;
	}

	flags = event->aux.flags;
	raw = flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	empty = !event->aux.aux_size;
	loss->any_trace |= !empty;

	if (empty && (flags & busy_flags) == busy_flags) {
		loss->busy++;
		return;
	}

	cpu = empty && (flags & PERF_AUX_FLAG_PARTIAL) ? cpu_of(evlist, event) : -1;
	if (cpu >= 0 && !test_bit(cpu, loss->started.bits))
		__set_bit(cpu, loss->untraced.bits);
	else if (raw)
		loss->trbe_filled += !!(flags & (PERF_AUX_FLAG_COLLISION | PERF_AUX_FLAG_TRUNCATED |
						 PERF_AUX_FLAG_PARTIAL));
	else if (flags & PERF_AUX_FLAG_PARTIAL)
		loss->partial++;
	else if ((flags & PERF_AUX_FLAG_TRUNCATED) && event->aux.aux_size)
		loss->truncated++;
	else if (flags & PERF_AUX_FLAG_TRUNCATED)
		loss->nothing_kept++;

	if (!raw && (flags & PERF_AUX_FLAG_TRUNCATED))
		loss->largest_truncated = max_t(u64, loss->largest_truncated, event->aux.aux_size);
}

/* What the kernel had no room for, because perf had not emptied the rings */
struct cs_etm_dropped {
	unsigned long long bytes;
	unsigned long long records;
};

static struct cs_etm_dropped read_dropped(struct evsel *evsel)
{
	struct cs_etm_dropped dropped = {};
	struct xyarray *fds = evsel->core.fd;

	for (int cpu = 0; fds && cpu < xyarray__max_x(fds); cpu++) {
		for (int thread = 0; thread < xyarray__max_y(fds); thread++) {
			struct perf_counts_values count;

			if (perf_evsel__read(&evsel->core, cpu, thread, &count))
				continue;

			dropped.bytes += count.val;
			dropped.records += count.lost;
		}
	}

	return dropped;
}

static void print_slow_reader(const struct cs_etm_dropped *dropped, const struct record_opts *opts)
{
	if (dropped->bytes >= 1024)
		pr_warning("cs_etm: At least %llu KiB of trace was dropped", dropped->bytes / 1024);
	else
		pr_warning("cs_etm: Trace was dropped");

	pr_warning(" because perf did not read it in time. Write to faster storage (-o), raise perf's priority (-r), or trace less (--filter).\n");
	if (!opts->lossless && !target__has_cpu(&opts->target))
		pr_warning("cs_etm: With --lossless, the tasks wait for perf.\n");
}

void cs_etm_loss__print(const struct cs_etm_loss *loss, struct evsel *evsel,
			const struct cs_etm_plan *plan, const struct record_opts *opts)
{
	bool wrapped = loss->largest_truncated > opts->auxtrace_mmap_pages * (u64)page_size * 3 / 4;
	struct cs_etm_dropped dropped = read_dropped(evsel);
	unsigned long partial = loss->partial, truncated = loss->truncated;

	if (cs_etm_streams(evsel))
		partial += loss->trbe_filled;
	else
		truncated += loss->trbe_filled;

	cs_etm_plan__explain(plan, &loss->untraced,
			     loss->any_trace || loss->busy ? "The trace omits the time spent on " :
							     "No trace: the task ran only on ");

	if (loss->busy && !plan->topology.from_kernel)
		pr_warning("cs_etm: Tracing failed to start %lu time(s), perhaps because the sink or an ETM was busy.\n",
			   loss->busy);
	else if (loss->busy)
		pr_warning("cs_etm: The sink or an ETM was busy %lu time(s), and the trace has gaps. It was in use by another perf session, sysfs or a debugger%s, unless the system was suspended.\n",
			   loss->busy, opts->target.per_thread ? ", or by another thread" : "");

	/* A sink that has wrapped fills the AUX area, so the next records may find no room */
	if (dropped.records ||
	    (dropped.bytes &&
	     (loss->partial || (!wrapped && loss->nothing_kept > loss->truncated)))) {
		print_slow_reader(&dropped, opts);
		return;
	}

	if (partial)
		pr_warning("cs_etm: The trace has %lu gap(s). The sink's buffer filled too soon, unless dmesg shows that the hardware failed: try a larger AUX area (-m,SIZE)%s.\n",
			   partial, loss->partial ? " or a shorter stream_period" : "");

	if (loss->nothing_kept && !truncated)
		pr_warning("cs_etm: The sink gave no trace %lu time(s). dmesg may say why.\n",
			   loss->nothing_kept);

	if (truncated) {
		const char *obstacle = cs_etm_stream_obstacle(evsel, plan, opts);

		pr_warning("cs_etm: Trace was lost to a full buffer %lu time(s)", truncated);
		if (dropped.bytes >= 1024)
			pr_warning(", at least %llu KiB", dropped.bytes / 1024);
		pr_warning(". cs_etm/stream/ keeps a whole run%s%s.\n",
			   obstacle ? ", but " : "", obstacle ?: "");
	}
}
