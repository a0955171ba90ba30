// SPDX-License-Identifier: GPL-2.0
/* Like cstate, a PMU for each core, with a counter that runs freely: the time. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/timekeeping.h>

static bool dormant = true;
module_param(dormant, bool, 0444);

static int core_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void core_read(struct perf_event *event)
{
	u64 now = ktime_get_mono_fast_ns();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void core_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, ktime_get_mono_fast_ns());
}

static void core_stop(struct perf_event *event, int flags)
{
	core_read(event);
}

static int core_add(struct perf_event *event, int flags)
{
	core_start(event, flags);
	return 0;
}

static struct pmu core_pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_invalid_context,
	.scope		= PERF_PMU_SCOPE_CORE,
	.event_init	= core_event_init,
	.add		= core_add,
	.del		= core_stop,
	.start		= core_start,
	.stop		= core_stop,
	.read		= core_read,
};

static int __init core_pmu_init(void)
{
	core_pmu.capabilities = dormant ? PERF_PMU_CAP_DORMANT : 0;
	return perf_pmu_register(&core_pmu, "each_core", -1);
}
module_init(core_pmu_init);

MODULE_DESCRIPTION("A PMU whose scope is a core");
MODULE_LICENSE("GPL");
