/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_TASK_H
#define __PERF_CS_ETM_TASK_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/list.h>
#include <linux/types.h>

#include "cs-etm-decoder/cs-etm-blocks.h"
#include "cs-etm-sums.h"

struct intlist;
struct machine;
struct thread;

/* Instructions, and the cycles that they are known to have taken */
struct cs_etm_tally {
	u64 nr_insns, nr_cycles;
};

/* What no sample of each kind has shown yet, and when the next of cycles is due */
struct cs_etm_tallies {
	struct cs_etm_tally branches, instructions, cycles;
	u64 due;
};

/**
 * struct cs_etm_task - A thread, and what its trace has shown so far.
 * @thread: Has a tid of -1 if no record has named the thread.
 * @resume: Where it will go on in user space, if it was last seen to leave, or 0.
 * @nr_gaps: As in struct cs_etm_tasks, when its stack was last good.
 * @starting: It is new or has made an exec, and has yet to be seen in user space.
 * @cached: In the list of tasks that may have @blocks or @sums, which take @memory.
 * @generation: That of the image when they were last used.
 * @cpu: With @parallelism, what holds for the counts in @blocks.
 */
struct cs_etm_task {
	struct thread *thread;
	u64 resume;
	u64 nr_gaps;
	bool starting;
	bool has_stack;
	struct cs_etm_tallies tallies;
	struct list_head cached;
	struct cs_etm_blocks blocks;
	struct cs_etm_sums sums;
	size_t memory;
	u64 generation;
	int cpu, parallelism;
};

/**
 * struct cs_etm_tasks - All of them.
 * @by_id: Each CPU has an idle task of its own.
 * @nr_gaps: How many losses there have been that may be any task's.
 */
struct cs_etm_tasks {
	struct intlist *by_id;
	u64 nr_gaps;
};

int cs_etm_tasks__init(struct cs_etm_tasks *tasks);
void cs_etm_tasks__exit(struct cs_etm_tasks *tasks);

struct cs_etm_task *cs_etm_tasks__slot(struct cs_etm_tasks *tasks, pid_t tid);
struct cs_etm_task *cs_etm_tasks__find(struct cs_etm_tasks *tasks, struct machine *machine,
				       pid_t tid, int cpu);

#endif /* __PERF_CS_ETM_TASK_H */
