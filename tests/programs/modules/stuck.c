// SPDX-License-Identifier: GPL-2.0
/* Keeps a CPU's interrupts off for long enough that the NMI watchdog must notice. */
#include <linux/module.h>
#include <linux/sched/clock.h>

static int __init stuck_init(void)
{
	u64 end = local_clock() + 6 * NSEC_PER_SEC;

	guard(irq)();
	while (local_clock() < end)
		cpu_relax();
	return 0;
}
module_init(stuck_init);

MODULE_DESCRIPTION("A hard lockup that ends");
MODULE_LICENSE("GPL");
