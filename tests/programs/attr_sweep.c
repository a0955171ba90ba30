// SPDX-License-Identifier: GPL-2.0
/*
 * Trace a few system calls with each bit of a cs_etm event's flags and configs
 * set in turn. Prints "EXCLUSIONS FIELD BIT TRACE" for each that is accepted,
 * with the trace in hexadecimal.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE		4096
#define RING_SIZE	(3 * PAGE)
#define AUX_SIZE	(32 * PAGE)

/* In 64-bit words. Older headers have no names for the last two. */
static const struct {
	const char *name;
	int word;
} fields[] = {
	{ "config", 1 }, { "flags", 5 }, { "config1", 7 }, { "config2", 8 },
	{ "aux_action", 14 }, { "config3", 16 },
};

union attr {
	struct perf_event_attr named;
	__u64 words[17];
};

static void print_trace(int fd, struct perf_event_mmap_page *ring, const char *label)
{
	unsigned char *aux;

	ring->aux_offset = RING_SIZE;
	ring->aux_size = AUX_SIZE;
	aux = mmap(NULL, AUX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, RING_SIZE);
	if (aux == MAP_FAILED)
		return;

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	for (int i = 0; i < 3; i++)
		syscall(SYS_getppid);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	printf("%s ", label);
	for (__u64 i = 0; i < ring->aux_head && i < AUX_SIZE; i++)
		printf("%02x", aux[i]);
	puts("");
	munmap(aux, AUX_SIZE);
}

static void try(union attr *attr, const char *label)
{
	int fd = syscall(SYS_perf_event_open, attr, 0, -1, -1, 0);
	void *ring;

	if (fd < 0)
		return;

	ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED) {
		print_trace(fd, ring, label);
		munmap(ring, RING_SIZE);
	}
	close(fd);
}

int main(int argc, char **argv)
{
	FILE *type = fopen("/sys/bus/event_source/devices/cs_etm/type", "r");
	union attr base = {};
	char label[64];

	if (!type || fscanf(type, "%u", &base.named.type) != 1)
		return 1;
	base.named.size = sizeof(base.words);
	base.named.disabled = 1;

	/* Each argument is the levels to exclude, as letters */
	for (char **levels = argv + 1; *levels; levels++) {
		base.named.exclude_kernel = !!strchr(*levels, 'k');
		base.named.exclude_user = !!strchr(*levels, 'u');
		snprintf(label, sizeof(label), "%s none 0", *levels);
		try(&base, label);

		for (int i = 0; base.named.exclude_kernel && i < 6 * 64; i++) {
			union attr attr = base;

			attr.words[fields[i / 64].word] |= 1ULL << i % 64;
			snprintf(label, sizeof(label), "%s %s %d", *levels, fields[i / 64].name,
				 i % 64);
			try(&attr, label);
		}
	}

	return 0;
}
