// SPDX-License-Identifier: GPL-2.0
/* Calls its step() 503 times as it loads and 101 as it goes. -DNEW moves the code about. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#ifdef NEW
#define step new_step
#define FIRST_VALUE ktime_get_seconds()
#else
#define step old_step
#define FIRST_VALUE 0
#endif

static u64 value;

static noinline __noclone void step(void)
{
	WRITE_ONCE(value, value * 5 + FIRST_VALUE);
}

static int __init stepper_init(void)
{
	for (int i = 0; i < 503; i++)
		step();
	return 0;
}

static void __exit stepper_exit(void)
{
	for (int i = 0; i < 101; i++)
		step();
}

module_init(stepper_init);
module_exit(stepper_exit);
MODULE_DESCRIPTION("Code that comes and goes");
MODULE_LICENSE("GPL");
