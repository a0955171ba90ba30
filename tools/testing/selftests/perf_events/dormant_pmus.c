// SPDX-License-Identifier: GPL-2.0
/* Each kind of event opens on an offline CPU, waits for it, and survives hotplug. */
#define _GNU_SOURCE

#include <linux/hw_breakpoint.h>

#include "hotplug.h"
#include "kselftest_harness.h"

extern char __executable_start[];

FIXTURE(pmu) {
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(pmu) {
	/* In sysfs. The core PMU has no fixed name. */
	const char *name;
	__u64 config;
};

FIXTURE_VARIANT_ADD(pmu, software) { "software", PERF_COUNT_SW_CONTEXT_SWITCHES };
FIXTURE_VARIANT_ADD(pmu, cpu_clock) { "software", PERF_COUNT_SW_CPU_CLOCK };
FIXTURE_VARIANT_ADD(pmu, task_clock) { "software", PERF_COUNT_SW_TASK_CLOCK };
FIXTURE_VARIANT_ADD(pmu, tracepoint) { "tracepoint" };
FIXTURE_VARIANT_ADD(pmu, kprobe) { "kprobe" };
FIXTURE_VARIANT_ADD(pmu, uprobe) { "uprobe" };
FIXTURE_VARIANT_ADD(pmu, breakpoint) { "breakpoint" };
FIXTURE_VARIANT_ADD(pmu, cycles) { NULL, PERF_COUNT_HW_CPU_CYCLES };

static void describe(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "tracepoint")) {
		attr->config = syscall_tracepoint();
	} else if (!strcmp(name, "kprobe")) {
		attr->kprobe_func = (unsigned long)"hrtimer_nanosleep";
	} else if (!strcmp(name, "uprobe")) {
		attr->uprobe_path = (unsigned long)"/proc/self/exe";
		attr->probe_offset = (char *)probed - __executable_start;
	} else if (!strcmp(name, "breakpoint")) {
		attr->bp_type = HW_BREAKPOINT_W;
		attr->bp_addr = (unsigned long)&watched;
		attr->bp_len = sizeof(watched);
		attr->sample_period = 1;
		attr->exclude_kernel = 1;
	}
}

FIXTURE_SETUP(pmu)
{
	const char *obstacle = prepare_hotplug();
	struct perf_event_attr plain;
	char path[128];
	int fd;

	if (obstacle)
		SKIP(return, "%s", obstacle);

	self->attr = make_attr(PERF_TYPE_HARDWARE, variant->config);
	if (variant->name) {
		snprintf(path, sizeof(path), PMU_DIR "%s/type", variant->name);
		self->attr.type = read_number(path);
		describe(&self->attr, variant->name);
	}

	plain = self->attr;
	plain.allow_dormant = 0;
	fd = open_victim(&plain, -1);
	if (fd < 0)
		SKIP(return, "no such event here: %s", strerror(errno));
	close(fd);

	if (variant->name) {
		snprintf(path, sizeof(path), PMU_DIR "%s/caps/dormant", variant->name);
		ASSERT_EQ(read_number(path), 1);
	} else if (pmu_refuses(&self->attr)) {
		SKIP(return, "needs a core PMU with caps/dormant");
	}
}

FIXTURE_TEARDOWN_PARENT(pmu)
{
	set_online(true);
}

TEST_F(pmu, opens_offline)
{
	struct reading reading;
	int fd;

	ASSERT_EQ(set_online(false), 0);
	fd = open_victim(&self->attr, -1);
	ASSERT_GE(fd, 0);

	self->attr.allow_dormant = 0;
	ASSERT_EQ(open_victim(&self->attr, -1), -1);
	ASSERT_EQ(errno, ENODEV);

	reading = take_reading(fd);
	ASSERT_EQ(reading.count + reading.enabled + reading.running, 0);

	ASSERT_EQ(set_online(true), 0);
	ASSERT_TRUE(counts(fd));
}

TEST_F(pmu, survives_with_its_times_stopped)
{
	int fd = open_victim(&self->attr, -1);

	ASSERT_GE(fd, 0);

	for (int i = 0; i < 3; i++) {
		struct reading up, down, later;

		ASSERT_TRUE(counts(fd));
		up = take_reading(fd);

		ASSERT_EQ(set_online(false), 0);
		down = take_reading(fd);
		usleep(5000);
		later = take_reading(fd);
		ASSERT_EQ(set_online(true), 0);

		ASSERT_GE(down.count, up.count);
		ASSERT_GT(down.enabled, up.enabled);
		ASSERT_EQ(down.enabled, down.running);
		ASSERT_EQ(memcmp(&down, &later, sizeof(down)), 0);
	}

	ASSERT_TRUE(counts(fd));
}

TEST_HARNESS_MAIN
