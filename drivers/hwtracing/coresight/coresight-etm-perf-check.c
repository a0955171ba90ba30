// SPDX-License-Identifier: GPL-2.0
/*
 * Deciding whether a perf event can trace
 *
 * Each cause of a refusal has its own error code, so that user space can name
 * it. Nothing is written to the kernel log, as any user may open an event.
 */

#include <linux/bitfield.h>
#include <linux/coresight.h>
#include <linux/cpumask.h>
#include <linux/err.h>
#include <linux/perf_event.h>

#include "coresight-etm-perf.h"
#include "coresight-priv.h"
#include "coresight-syscfg.h"

int etm_event_check_options(struct perf_event *event, struct coresight_path *path)
{
	struct coresight_device *source = coresight_get_source(path);
	struct coresight_device *sink = coresight_get_sink(path);
	bool can_pause = source_ops(source)->pause_perf && source_ops(source)->resume_perf;

	if (!sink_ops(sink)->alloc_buffer || !sink_ops(sink)->free_buffer)
		return -EOPNOTSUPP;

	if (event->attr.aux_start_paused && !can_pause)
		return -EOPNOTSUPP;

	if (etm_perf_wants_stream(event) && !(can_pause && sink_ops(sink)->can_stream))
		return -EOPNOTSUPP;

	return source_ops(source)->check_perf ? source_ops(source)->check_perf(source, event) : 0;
}

static int etm_checks_passed(int err)
{
	switch (err) {
	case -ENODEV:
		return 0;
	case -ENOLINK:
		return 1;
	case -EOPNOTSUPP:
		return 2;
	default:
		return 3;
	}
}

/* The error of the CPU that got further. @new wins a tie, so -ENOMEM always does. */
int etm_further_error(int old, int new)
{
	return etm_checks_passed(new) >= etm_checks_passed(old) ? new : old;
}

/* Returns NULL if the event names no sink, and otherwise a reference. */
struct coresight_device *etm_event_get_user_sink(struct perf_event *event)
{
	u32 sink_hash = ATTR_CFG_GET_FLD(&event->attr, sinkid);

	return sink_hash ? coresight_get_sink_by_id(sink_hash) ?: ERR_PTR(-ENXIO) : NULL;
}

/* Returns 0 if any of @cpus can trace @event. */
static int etm_event_check_any_cpu(struct perf_event *event, const struct cpumask *cpus,
				   struct coresight_device *sink)
{
	int cpu, ret = -ENODEV;

	for_each_cpu(cpu, cpus) {
		struct coresight_path *path = etm_event_build_path(event, cpu, sink, NULL);

		if (!IS_ERR(path)) {
			coresight_release_path(path);
			return 0;
		}
		ret = etm_further_error(ret, PTR_ERR(path));
		if (ret == -ENOMEM)
			break;
	}

	return ret;
}

static bool etm_event_source_lacks_option(struct perf_event *event)
{
	struct coresight_device *source = coresight_get_percpu_source_ref(event->cpu);
	bool lacks;

	if (!source)
		return false;

	lacks = source_ops(source)->check_perf &&
		source_ops(source)->check_perf(source, event) == -EOPNOTSUPP;
	coresight_put_percpu_source_ref(source);
	return lacks;
}

static int etm_event_check_cpus(struct perf_event *event)
{
	struct coresight_device *sink = etm_event_get_user_sink(event);
	bool follows_task = event->attach_state & PERF_ATTACH_TASK;
	int ret = 0;

	if (IS_ERR(sink))
		return PTR_ERR(sink);

	if (!follows_task)
		ret = etm_event_check_any_cpu(event, cpumask_of(event->cpu), sink);

	/*
	 * A task may go to another CPU. And perf -a drops an event that any CPU
	 * refuses, even if the ETMs of the others have the option.
	 */
	if (follows_task || (ret == -EOPNOTSUPP && etm_event_source_lacks_option(event)))
		ret = etm_event_check_any_cpu(event, cpu_present_mask, sink);

	if (sink)
		put_device(&sink->dev);
	return ret;
}

int etm_event_validate(struct perf_event *event)
{
	u32 period = ATTR_CFG_GET_FLD(&event->attr, stream_period);
	u32 cfg_hash = ATTR_CFG_GET_FLD(&event->attr, configid);

	/* A fork must not fail because the system has changed */
	if (event->parent)
		return 0;

	if (etm_perf_wants_stream(event) && !IS_ENABLED(CONFIG_CORESIGHT_TMC_ETR_STREAM))
		return -EOPNOTSUPP;

	if (period && (period < ETM_STREAM_PERIOD_MIN_US ||
		       period > ETM_STREAM_PERIOD_MAX_US))
		return -EINVAL;

	if (cfg_hash) {
		int ret = cscfg_check_config(cfg_hash, ATTR_CFG_GET_FLD(&event->attr, preset));

		if (ret)
			return ret;
	}

	return etm_event_check_cpus(event);
}
