// SPDX-License-Identifier: GPL-2.0
/*
 * On CPU 0, have a software event lead SPE and a breakpoint through a suspend. Then
 * call a function, and print the bytes of SPE's records and the breakpoint's count.
 */
#define _GNU_SOURCE
#include <err.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_SIZE (17 * 4096)
#define AUX_SIZE (4 << 20)

static int open_event(struct perf_event_attr attr, int leader)
{
	int fd;

	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	attr.disabled = leader < 0;
	fd = syscall(__NR_perf_event_open, &attr, -1, 0, leader, 0);
	if (fd < 0)
		err(1, "event of type %u", attr.type);
	return fd;
}

__attribute__((noipa)) static void work(void)
{
	for (int i = 0; i < 10000; i++)
		asm volatile("");
}

int main(void)
{
	FILE *type = fopen("/sys/bus/event_source/devices/arm_spe_0/type", "r");
	FILE *state = fopen("/sys/power/state", "w");
	struct perf_event_attr sampler = { .sample_period = 1024 };
	struct perf_event_mmap_page *page;
	int leader, spe, breakpoint;
	cpu_set_t cpus = {};
	long long hits;

	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || fscanf(type, "%u", &sampler.type) != 1)
		err(1, "cannot set up");

	leader = open_event((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY }, -1);
	spe = open_event(sampler, leader);
	breakpoint = open_event((struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_X, .bp_len = 4,
		.bp_addr = (unsigned long)work }, leader);

	page = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, spe, 0);
	page->aux_offset = RING_SIZE;
	page->aux_size = AUX_SIZE;
	if (mmap(NULL, AUX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, spe, RING_SIZE) == MAP_FAILED)
		err(1, "AUX area");

	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	if (fputs("mem", state) < 0 || fclose(state))
		err(1, "suspend");
	for (int i = 0; i < 100; i++)
		work();
	ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);

	if (read(breakpoint, &hits, sizeof(hits)) < 0)
		err(1, "read");
	printf("%llu %lld\n", page->aux_head, hits);
	return 0;
}
