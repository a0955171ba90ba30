// SPDX-License-Identifier: GPL-2.0
/*
 * perf_buffer COMMAND CPU...: make a libbpf perf buffer, run the command, and then
 * have a BPF program write to it on each CPU. Prints the CPUs that were heard from.
 */
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/filter.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void heard(void *unused, int cpu, void *data, __u32 size)
{
	printf("%d\n", cpu);
}

static int load_writer(int map)
{
	struct bpf_insn code[] = {
		BPF_ST_MEM(BPF_DW, BPF_REG_10, -8, 0),
		BPF_LD_MAP_FD(BPF_REG_2, map),
		BPF_LD_IMM64(BPF_REG_3, BPF_F_CURRENT_CPU),
		BPF_MOV64_REG(BPF_REG_4, BPF_REG_10),
		BPF_ALU64_IMM(BPF_ADD, BPF_REG_4, -8),
		BPF_MOV64_IMM(BPF_REG_5, 8),
		BPF_EMIT_CALL(BPF_FUNC_perf_event_output),
		BPF_MOV64_IMM(BPF_REG_0, 0),
		BPF_EXIT_INSN(),
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code,
			     sizeof(code) / sizeof(*code), NULL);
}

int main(int argc, char **argv)
{
	int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, 4, 4,
				 libbpf_num_possible_cpus(), NULL);
	struct perf_buffer *buffer = perf_buffer__new(map, 8, heard, NULL, NULL, NULL);
	int writer = load_writer(map);

	if (!buffer || writer < 0 || system(argv[1]))
		errx(1, "cannot set up");

	for (int i = 2; i < argc; i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run);
		cpu_set_t cpus = {};

		CPU_SET(atoi(argv[i]), &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus) || bpf_prog_test_run_opts(writer, &run))
			err(1, "CPU %s", argv[i]);
		perf_buffer__consume(buffer);
	}

	return 0;
}
