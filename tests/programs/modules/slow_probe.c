// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for a task that is preempted while it calls a faultable tracepoint.
 * Writing N to "inside" holds what such a caller holds, for N milliseconds.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/rcupdate_trace.h>

static int inside;

static int stay_inside(const char *text, const struct kernel_param *param)
{
	int ms, ret = kstrtoint(text, 0, &ms);

	if (ret)
		return ret;

	/* Let the parameter be read meanwhile */
	kernel_param_unlock(THIS_MODULE);
	rcu_read_lock_trace();
	WRITE_ONCE(inside, 1);
	msleep(ms);
	WRITE_ONCE(inside, 0);
	rcu_read_unlock_trace();
	kernel_param_lock(THIS_MODULE);
	return 0;
}
module_param_call(inside, stay_inside, param_get_int, &inside, 0644);

MODULE_DESCRIPTION("A slow caller of a faultable tracepoint");
MODULE_LICENSE("GPL");
