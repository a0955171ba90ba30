// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that know nothing of dormant events work after hotplug. These do
 * what bcc and bpftrace do. With PERF_TEST_SUSPEND set to a value for
 * /sys/power/pm_test, the system is suspended instead.
 */
#define _GNU_SOURCE

#include <linux/bpf.h>
#include <sys/wait.h>

#include "hotplug.h"
#include "kselftest_harness.h"

#define INSN(op, dst, src, offset, value) { op, BPF_REG_##dst, BPF_REG_##src, offset, value }
#define MOVE(dst, src)	INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define SET(dst, value)	INSN(BPF_ALU | BPF_MOV | BPF_K, dst, 0, 0, value)

FIXTURE(bpf) {
	int map;
	struct perf_event_mmap_page *rings[2];
};

static struct perf_event_attr unaware_attr(__u32 type, __u64 config, __u64 period)
{
	struct perf_event_attr attr = make_attr(type, config);

	attr.allow_dormant = 0;
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_RAW;
	return attr;
}

static int call_bpf(int command, union bpf_attr *attr)
{
	return syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* A program that calls bpf_perf_event_output() for the current CPU */
static int load_program(enum bpf_prog_type type, int map)
{
	struct bpf_insn insns[] = {
		INSN(BPF_ST | BPF_MEM | BPF_DW, 10, 0, -8, 42),
		INSN(BPF_LD | BPF_IMM | BPF_DW, 2, 1, 0, map), {},
		SET(3, -1),
		MOVE(4, 10),
		INSN(BPF_ALU64 | BPF_ADD | BPF_K, 4, 0, 0, -8),
		SET(5, 8),
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output),
		SET(0, 0),
		INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.insns = (unsigned long)insns;
	attr.insn_cnt = ARRAY_SIZE(insns);
	attr.license = (unsigned long)"GPL";
	return call_bpf(BPF_PROG_LOAD, &attr);
}

static int interrupt_cpus(void)
{
	const char *test = getenv("PERF_TEST_SUSPEND");

	if (!test)
		return cycle();

	return write_file("/sys/power/pm_test", "%s", test) ?:
	       write_file("/sys/power/mem_sleep", "deep") ?: write_file("/sys/power/state", "mem");
}

FIXTURE_SETUP(bpf)
{
	struct perf_event_attr output =
		unaware_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, 1);
	const char *obstacle = prepare_hotplug();
	union bpf_attr attr;

	if (obstacle)
		SKIP(return, "%s", obstacle);

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
	attr.key_size = sizeof(int);
	attr.value_size = sizeof(int);
	attr.max_entries = ARRAY_SIZE(self->rings);
	self->map = call_bpf(BPF_MAP_CREATE, &attr);
	if (self->map < 0)
		SKIP(return, "needs BPF");

	for (int cpu = HOME; cpu <= VICTIM; cpu++) {
		int fd = perf_open(&output, -1, cpu, -1, 0);

		self->rings[cpu] = map_ring(fd);
		ASSERT_NE(self->rings[cpu], NULL);

		memset(&attr, 0, sizeof(attr));
		attr.map_fd = self->map;
		attr.key = (unsigned long)&cpu;
		attr.value = (unsigned long)&fd;
		ASSERT_EQ(call_bpf(BPF_MAP_UPDATE_ELEM, &attr), 0);
	}
}

FIXTURE_TEARDOWN_PARENT(bpf)
{
	set_online(true);
}

static int attach(struct perf_event_attr attr, int cpu, enum bpf_prog_type type, int map)
{
	return ioctl(perf_open(&attr, -1, cpu, -1, 0), PERF_EVENT_IOC_SET_BPF,
		     load_program(type, map));
}

/* Like execsnoop: one tracepoint event, and an output ring for each CPU */
TEST_F(bpf, exec_is_seen_on_every_cpu)
{
	long id = read_number("/sys/kernel/tracing/events/sched/sched_process_exec/id");

	if (id < 0)
		SKIP(return, "needs tracefs");

	ASSERT_EQ(attach(unaware_attr(PERF_TYPE_TRACEPOINT, id, 1), HOME,
			 BPF_PROG_TYPE_TRACEPOINT, self->map), 0);
	ASSERT_EQ(interrupt_cpus(), 0);

	for (int cpu = HOME; cpu <= VICTIM; cpu++) {
		__u64 head = ring_head(self->rings[cpu]);
		int status;

		ASSERT_EQ(move_to(cpu), 0);
		if (!fork()) {
			execl("/proc/self/exe", "exit", NULL);
			_exit(1);
		}
		ASSERT_GT(wait(&status), 0);
		ASSERT_EQ(status, 0);
		ASSERT_GT(ring_head(self->rings[cpu]), head);
	}
}

/* Like an interval probe */
TEST_F(bpf, clock_fires_on_every_cpu)
{
	struct perf_event_attr clock =
		unaware_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 20000000);

	for (int cpu = HOME; cpu <= VICTIM; cpu++)
		ASSERT_EQ(attach(clock, cpu, BPF_PROG_TYPE_PERF_EVENT, self->map), 0);
	ASSERT_EQ(interrupt_cpus(), 0);

	for (int cpu = HOME; cpu <= VICTIM; cpu++) {
		__u64 head = ring_head(self->rings[cpu]);
		time_t limit = time(NULL) + 5;

		ASSERT_EQ(move_to(cpu), 0);
		while (ring_head(self->rings[cpu]) == head && time(NULL) <= limit)
			;
		ASSERT_GT(ring_head(self->rings[cpu]), head);
	}
}

int main(int argc, char **argv)
{
	return strcmp(argv[0], "exit") ? test_harness_run(argc, argv) : 0;
}
