// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT that writes two functions, one over the other, and calls each CALLS times. Its jitdump
 * is stamped with CLOCK_MONOTONIC, or given an argument, with the counter.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CALLS 3001
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define SKIP_ONE 0x14000002

static int dump, use_counter;

static uint64_t stamp(void)
{
	struct timespec now;
	uint64_t counter;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(counter));
	clock_gettime(CLOCK_MONOTONIC, &now);
	return use_counter ? counter : now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int compile_and_run(char *at, const char name[8], const uint32_t code[4])
{
	static uint64_t index;
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, address, code_size, index;
		char name[8];
		uint32_t code[4];
	} load = { 0, sizeof(load), stamp(), getpid(), getpid(), (uintptr_t)at, (uintptr_t)at,
		   sizeof(load.code), index++ };

	memcpy(load.name, name, sizeof(load.name));
	memcpy(load.code, code, sizeof(load.code));
	memcpy(at, code, sizeof(load.code));
	__builtin___clear_cache(at, at + sizeof(load.code));
	if (write(dump, &load, sizeof(load)) < 0)
		return 1;

	for (int i = 0; i < CALLS; i++)
		((void (*)(void))at)();
	return 0;
}

int main(int argc, char **argv)
{
	struct {
		uint32_t magic, version, size, machine, pad, pid;
		uint64_t time, flags;
	} header = { 0x4a695444, 1, sizeof(header), EM_AARCH64, 0, getpid(), 0, argc > 1 };
	char path[64], *at;

	use_counter = argc > 1;
	header.time = stamp();
	snprintf(path, sizeof(path), "/share/jit-%d.dump", getpid());
	dump = open(path, O_CREAT | O_RDWR, 0644);
	if (write(dump, &header, sizeof(header)) < 0)
		return 1;

	/* This tells perf where the dump is */
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
	at = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return compile_and_run(at, "old_jit", (uint32_t[]){ NOP, RET, NOP, NOP }) ||
	       compile_and_run(at, "new_jit", (uint32_t[]){ SKIP_ONE, NOP, NOP, RET });
}
