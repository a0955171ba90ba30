// SPDX-License-Identifier: GPL-2.0
/*
 * A faultable tracepoint whose caller is preempted at the worst moment: it has
 * loaded the probe's data, and not yet made the static call. Meanwhile one probe
 * replaces another with no wait between, as when perf closes and opens an event.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

static DECLARE_COMPLETION(data_is_loaded);
static int new_data;

static bool got_old_data;
module_param(got_old_data, bool, 0444);

#undef __DO_TRACE_CALL
#define __DO_TRACE_CALL(name, args)							\
	do {										\
		void *loaded = rcu_dereference_raw(__tracepoint_##name.funcs)->data;	\
											\
		complete(&data_is_loaded);						\
		msleep(1000);								\
		static_call(tp_func_##name)(loaded, args);				\
	} while (0)

DECLARE_TRACE_SYSCALL(late, TP_PROTO(int unused), TP_ARGS(unused));
DEFINE_TRACE_SYSCALL(late_tp, NULL, NULL, TP_PROTO(int unused), TP_ARGS(unused));

static void old_probe(void *data, int unused)
{
}

static void new_probe(void *data, int unused)
{
	got_old_data = data != &new_data;
}

static void call(struct work_struct *work)
{
	trace_late_tp(0);
}

static DECLARE_WORK(caller, call);

static int __init race(void)
{
	int ret = register_trace_late_tp(old_probe, NULL);

	if (ret)
		return ret;

	schedule_work(&caller);
	wait_for_completion(&data_is_loaded);

	unregister_trace_late_tp(old_probe, NULL);
	ret = register_trace_late_tp(new_probe, &new_data);
	flush_work(&caller);
	return ret;
}
module_init(race);

MODULE_DESCRIPTION("A caller of a faultable tracepoint that is late");
MODULE_LICENSE("GPL");
