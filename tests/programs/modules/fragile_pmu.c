// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU that knows nothing of dormant events. Like an uncore driver, it lets go
 * of its hardware in a hotplug callback. It counts the calls that come then.
 */
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/perf_event.h>

static DEFINE_PER_CPU(bool, is_down);
static int calls_while_down;
module_param(calls_while_down, int, 0444);

static void touch_hardware(struct pmu *pmu)
{
	calls_while_down += this_cpu_read(is_down);
}

static int fragile_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static int fragile_add(struct perf_event *event, int flags)
{
	touch_hardware(event->pmu);
	return 0;
}

static void fragile_change(struct perf_event *event, int flags)
{
	touch_hardware(event->pmu);
}

static void fragile_read(struct perf_event *event)
{
	touch_hardware(event->pmu);
}

static struct pmu fragile_pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_invalid_context,
	.pmu_enable	= touch_hardware,
	.pmu_disable	= touch_hardware,
	.event_init	= fragile_event_init,
	.add		= fragile_add,
	.del		= fragile_change,
	.start		= fragile_change,
	.stop		= fragile_change,
	.read		= fragile_read,
};

static int fragile_cpu_up(unsigned int cpu)
{
	per_cpu(is_down, cpu) = false;
	return 0;
}

static int fragile_cpu_down(unsigned int cpu)
{
	per_cpu(is_down, cpu) = true;
	return 0;
}

static int __init fragile_init(void)
{
	int ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/fragile:online", fragile_cpu_up,
				    fragile_cpu_down);

	return ret < 0 ? ret : perf_pmu_register(&fragile_pmu, "fragile", -1);
}
module_init(fragile_init);

MODULE_DESCRIPTION("A PMU that must not be called during CPU hotplug");
MODULE_LICENSE("GPL");
