// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event_attr::lossless, on each PMU that has it. See
 * Documentation/userspace-api/perf_lossless.rst.
 */
#define _GNU_SOURCE

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kselftest_harness.h"

#define DATA_SIZE	(256 << 10)
#define AUX_SIZE	(256 << 10)
#define NOBODY		65534
#define PMUS		"/sys/bus/event_source/devices"
#define TIMEOUT_FILE	"/proc/sys/kernel/perf_event_stall_timeout_ms"
#define LOSS_FLAGS	(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)

struct aux_record {
	struct perf_event_header header;
	__u64 offset, size, flags, stall_ns;
};

FIXTURE(lossless) {
	struct perf_event_attr attr;
	struct perf_event_mmap_page *page;
	unsigned long *progress;
	size_t size;
	pid_t child;
	void *aux;
	int timeout_ms;
	int fd;
};

FIXTURE_VARIANT(lossless) {
	const char *pmu;
	__u64 period;
};

FIXTURE_VARIANT_ADD(lossless, coresight) { .pmu = "cs_etm" };
FIXTURE_VARIANT_ADD(lossless, spe) { .pmu = "arm_spe_0", .period = 4096 };

/* Shared with the child */
static unsigned long *nr_signals;

static int read_number(const char *folder, const char *name, const char *format)
{
	char path[256];
	int value = -1;
	FILE *file;

	snprintf(path, sizeof(path), PMUS "/%s/%s", folder, name);
	file = fopen(*name == '/' ? name : path, "r");
	if (file) {
		if (fscanf(file, format, &value) != 1)
			value = -1;
		fclose(file);
	}
	return value;
}

static void set_timeout(int ms)
{
	FILE *file = fopen(TIMEOUT_FILE, "w");

	if (file) {
		fprintf(file, "%d\n", ms);
		fclose(file);
	}
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = syscall(__NR_perf_event_open, attr, pid, cpu, -1, 0);

	return fd < 0 ? -errno : fd;
}

static bool is_asleep(pid_t pid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	if (!file)
		return false;
	if (fscanf(file, "%*d %*s %c", &state) != 1)
		state = 0;
	fclose(file);
	return state == 'S';
}

/* The child makes no system calls, so it sleeps for no other reason. */
static void await_stall(struct _test_data_lossless *self)
{
	while (!is_asleep(self->child) ||
	       __atomic_load_n(&self->page->aux_head, __ATOMIC_ACQUIRE) - self->page->aux_tail <
	       AUX_SIZE / 2)
		usleep(1000);
}

static unsigned long progress(struct _test_data_lossless *self)
{
	return __atomic_load_n(self->progress, __ATOMIC_RELAXED);
}

static void count_signal(int signal)
{
	nr_signals[0]++;
}

static void await_progress(struct _test_data_lossless *self, unsigned long from)
{
	while (progress(self) == from)
		usleep(1000);
}

/* Empty both rings. Returns all of the records' flags. */
static __u64 drain(struct _test_data_lossless *self, __u64 *stall_ns)
{
	__u64 head = __atomic_load_n(&self->page->data_head, __ATOMIC_ACQUIRE), flags = 0;
	const char *data = (void *)self->page + self->page->data_offset;
	struct aux_record record;

	for (__u64 at = self->page->data_tail; at < head; at += record.header.size) {
		for (size_t i = 0; i < sizeof(record); i++)
			((char *)&record)[i] = data[(at + i) % DATA_SIZE];
		if (record.header.type != PERF_RECORD_AUX)
			continue;
		flags |= record.flags;
		if (record.flags & PERF_AUX_FLAG_STALL)
			*stall_ns += record.stall_ns;
	}

	__atomic_store_n(&self->page->data_tail, head, __ATOMIC_RELEASE);
	__atomic_store_n(&self->page->aux_tail, self->page->aux_head, __ATOMIC_RELEASE);
	return flags;
}

FIXTURE_SETUP(lossless)
{
	int stream = read_number(variant->pmu, "format/stream", "config:%d");
	struct sigaction nesting = { .sa_handler = count_signal, .sa_flags = SA_NODEFER };

	if (read_number(variant->pmu, "caps/lossless", "%d") != 1)
		SKIP(return, "%s cannot be lossless", variant->pmu);
	if (geteuid())
		SKIP(return, "Needs root");

	self->attr = (struct perf_event_attr){
		.size = sizeof(self->attr),
		.type = read_number(variant->pmu, "type", "%d"),
		.config = stream < 0 ? 0 : 1ULL << stream,
		.sample_period = variant->period,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.disabled = 1,
		.lossless = 1,
	};

	self->progress = mmap(NULL, 2 * sizeof(long), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(self->progress, MAP_FAILED);
	nr_signals = self->progress + 1;
	ASSERT_EQ(sigaction(SIGUSR1, &nesting, NULL), 0);
	self->child = fork();
	ASSERT_GE(self->child, 0);
	if (!self->child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			__atomic_store_n(self->progress, progress(self) + 1, __ATOMIC_RELAXED);
	}

	self->fd = open_event(&self->attr, self->child, -1);
	ASSERT_GE(self->fd, 0);
	self->size = getpagesize() + DATA_SIZE;
	self->page = mmap(NULL, self->size, PROT_READ | PROT_WRITE, MAP_SHARED, self->fd, 0);
	ASSERT_NE(self->page, MAP_FAILED);
	self->page->aux_offset = self->size;
	self->page->aux_size = AUX_SIZE;
	self->aux = mmap(NULL, AUX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, self->fd, self->size);
	ASSERT_NE(self->aux, MAP_FAILED);

	/* Longer than a test may take */
	self->timeout_ms = read_number("", TIMEOUT_FILE, "%d");
	set_timeout(1000000);

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	await_stall(self);
}

FIXTURE_TEARDOWN(lossless)
{
	set_timeout(self->timeout_ms);
}

TEST_F(lossless, waits_for_the_reader)
{
	__u64 flags = 0, stall_ns = 0;

	for (int round = 0; round < 4; round++) {
		unsigned long before = progress(self);

		usleep(20000);
		ASSERT_EQ(progress(self), before);
		flags |= drain(self, &stall_ns);
		await_progress(self, before);
		await_stall(self);
	}

	flags |= drain(self, &stall_ns);
	EXPECT_EQ(flags & (LOSS_FLAGS | PERF_AUX_FLAG_STALL | PERF_AUX_FLAG_STALL_TIMEOUT),
		  PERF_AUX_FLAG_STALL);
	EXPECT_GE(stall_ns, 4 * 20000000);
}

TEST_F(lossless, times_out_and_flags_the_loss)
{
	unsigned long before = progress(self);
	__u64 flags = 0, stall_ns = 0;

	set_timeout(50);
	await_progress(self, before);
	set_timeout(1000000);

	/* Until the ring has been full for a while */
	for (__u64 head = 0; head != self->page->aux_head; usleep(500000))
		head = self->page->aux_head;

	flags |= drain(self, &stall_ns);
	await_stall(self);
	flags |= drain(self, &stall_ns);
	EXPECT_TRUE(flags & PERF_AUX_FLAG_STALL_TIMEOUT);
	EXPECT_TRUE(flags & LOSS_FLAGS);
}

TEST_F(lossless, signal_frames_do_not_pile_up)
{
	unsigned long before = progress(self);

	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(kill(self->child, SIGUSR1), 0);
		usleep(2000);
	}

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	await_progress(self, before);
	EXPECT_EQ(*nr_signals, 1);
}

TEST_F(lossless, can_be_killed)
{
	int status;

	ASSERT_EQ(kill(self->child, SIGTERM), 0);
	ASSERT_EQ(waitpid(self->child, &status, 0), self->child);
	EXPECT_EQ(WTERMSIG(status), SIGTERM);
}

TEST_F(lossless, can_be_stopped_and_waits_again)
{
	unsigned long before = progress(self);
	int status;

	ASSERT_EQ(kill(self->child, SIGSTOP), 0);
	ASSERT_EQ(waitpid(self->child, &status, WUNTRACED), self->child);
	ASSERT_EQ(kill(self->child, SIGCONT), 0);
	await_stall(self);
	EXPECT_EQ(progress(self), before);
}

TEST_F(lossless, can_be_debugged)
{
	int status;

	ASSERT_EQ(ptrace(PTRACE_ATTACH, self->child, 0, 0), 0);
	ASSERT_EQ(waitpid(self->child, &status, 0), self->child);
	EXPECT_TRUE(WIFSTOPPED(status));
	EXPECT_EQ(ptrace(PTRACE_PEEKDATA, self->child, self->progress, 0), progress(self));
}

TEST_F(lossless, disable_releases)
{
	unsigned long before = progress(self);

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	await_progress(self, before);
}

TEST_F(lossless, unmap_releases)
{
	unsigned long before = progress(self);

	ASSERT_EQ(munmap(self->aux, AUX_SIZE), 0);
	await_progress(self, before);
}

TEST_F(lossless, close_releases)
{
	unsigned long before = progress(self);

	ASSERT_EQ(close(self->fd), 0);
	ASSERT_EQ(munmap(self->page, self->size), 0);
	ASSERT_EQ(munmap(self->aux, AUX_SIZE), 0);
	await_progress(self, before);
}

TEST_F(lossless, shares_no_aux_area_with_a_lossy_event)
{
	int fd;

	self->attr.lossless = 0;
	fd = open_event(&self->attr, self->child, -1);

	/* A PMU may allow a task only one event */
	if (fd != -EBUSY) {
		ASSERT_GE(fd, 0);
		EXPECT_EQ(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, self->fd), -1);
		EXPECT_EQ(errno, EINVAL);
	}
}

TEST_F(lossless, needs_a_task)
{
	EXPECT_EQ(open_event(&self->attr, -1, 0), -EINVAL);
}

TEST_F(lossless, needs_the_capability)
{
	self->attr.type = PERF_TYPE_SOFTWARE;
	self->attr.config = PERF_COUNT_SW_DUMMY;
	EXPECT_EQ(open_event(&self->attr, 0, -1), -EOPNOTSUPP);
}

TEST_F(lossless, refuses_a_snapshot)
{
	int fd = open_event(&self->attr, 0, -1);
	struct perf_event_mmap_page *page;

	ASSERT_GE(fd, 0);
	page = mmap(NULL, self->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(page, MAP_FAILED);
	page->aux_offset = self->size;
	page->aux_size = AUX_SIZE;
	EXPECT_EQ(mmap(NULL, AUX_SIZE, PROT_READ, MAP_SHARED, fd, self->size), MAP_FAILED);
	EXPECT_EQ(errno, EINVAL);
}

/* CAP_PERFMON lets one watch any task, but not hold it up. */
TEST_F(lossless, needs_the_right_to_signal)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2] = {};
	int status, with, without;
	pid_t opener = fork();

	ASSERT_GE(opener, 0);
	if (!opener) {
		caps[CAP_TO_INDEX(CAP_PERFMON)].effective = CAP_TO_MASK(CAP_PERFMON);
		caps[CAP_TO_INDEX(CAP_PERFMON)].permitted = CAP_TO_MASK(CAP_PERFMON);
		if (prctl(PR_SET_KEEPCAPS, 1) || setuid(NOBODY) ||
		    syscall(__NR_capset, &header, caps))
			_exit(2);

		with = open_event(&self->attr, self->child, -1);
		self->attr.lossless = 0;
		without = open_event(&self->attr, self->child, -1);
		_exit(with != -EACCES || (without < 0 && without != -EBUSY));
	}

	ASSERT_EQ(waitpid(opener, &status, 0), opener);
	EXPECT_EQ(status, 0);
}

TEST_HARNESS_MAIN
