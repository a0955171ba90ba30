// SPDX-License-Identifier: GPL-2.0
/* Now and then, make hrtimer_interrupt() see a hang on this CPU, as a busy host does. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>

static struct hrtimer timer;

static enum hrtimer_restart dawdle(struct hrtimer *timer)
{
	static unsigned int calls;

	hrtimer_set_expires(timer, ktime_add_us(ktime_get(), ++calls % 4 ? 1 : 30000));
	mdelay(2);
	return HRTIMER_RESTART;
}

static int __init timer_hang_init(void)
{
	hrtimer_setup(&timer, dawdle, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}
module_init(timer_hang_init);

MODULE_DESCRIPTION("A timer that keeps its CPU's others from expiring");
MODULE_LICENSE("GPL");
