// SPDX-License-Identifier: GPL-2.0
/*
 * The life of what each task keeps in order to be decoded fast:
 *
 *   counts in its blocks --> its sums --> the tool
 *        when its CPU or        before its name or its code changes, when it
 *        the parallelism        exits, and when all tasks together take too
 *        changes                much memory. Its blocks go with them.
 */
#include "cs-etm-cache.h"

#include <errno.h>

#include <linux/kernel.h>

#include "cs-etm-image.h"
#include "cs-etm-synth.h"
#include "thread.h"

#define MAX_MEMORY	(48 << 20)

/* Move the counts of its blocks to its sums. */
static void collect(struct cs_etm_synth *synth, struct cs_etm_task *task)
{
	bool every_insn = synth->opts.instructions && synth->opts.period == 1;
	struct cs_etm_sum_key key = { .cpu = task->cpu, .parallelism = task->parallelism };
	struct cs_etm_block *block;

	for (block = task->blocks.counted; block && synth->summing; block = block->counted) {
		u64 end = cs_etm_block__end(block), runs = block->counts[0] + block->counts[1];
		int err = 0;

		key.is_branch = true;
		key.ip = end - CS_ETM_A64_SIZE;
		if (block->branch && cs_etm_synth__wants_branch(synth, block->branch))
			err = cs_etm_sums__add(&task->sums, &key, block->counts[1]);

		key.is_branch = false;
		for (key.ip = block->start; every_insn && !err && key.ip != end;
		     key.ip += CS_ETM_A64_SIZE)
			err = cs_etm_sums__add(&task->sums, &key, runs);

		synth->err = synth->err ?: err;
		block->counts[0] = 0;
		block->counts[1] = 0;
		block->listed = false;
	}

	/* Otherwise nobody reads the counts, and a block can stay listed for good */
	task->blocks.counted = NULL;
}

static void flush_task(struct cs_etm_synth *synth, struct cs_etm_task *task)
{
	collect(synth, task);
	cs_etm_synth__deliver_sums(synth, task);
	cs_etm_blocks__clear(&task->blocks);

	synth->cache_memory -= task->memory;
	task->memory = 0;
	list_del_init(&task->cached);
}

/* Call before code of @task is decoded, with no pointers to its blocks. */
void cs_etm_cache__use(struct cs_etm_synth *synth, struct cs_etm_task *task, int cpu,
		       bool waits_are_waypoints)
{
	size_t memory = cs_etm_blocks__memory(&task->blocks) + cs_etm_sums__memory(&task->sums);
	u64 generation = cs_etm_image__generation(synth->image);
	int parallelism = cs_etm_synth__parallelism(synth);
	bool stale = (task->blocks.has_holes && task->generation != generation) ||
		     task->blocks.waits_are_waypoints != waits_are_waypoints;

	if (stale || task->cpu != cpu || task->parallelism != parallelism)
		collect(synth, task);
	if (stale)
		cs_etm_blocks__clear(&task->blocks);

	task->blocks.waits_are_waypoints = waits_are_waypoints;
	task->generation = generation;
	task->cpu = cpu;
	task->parallelism = parallelism;

	synth->cache_memory += memory - task->memory;
	task->memory = memory;
	if (synth->cached_tasks.prev != &task->cached)
		list_move_tail(&task->cached, &synth->cached_tasks);
}

/* Drop those that have gone unused for longest. Call between segments. */
void cs_etm_cache__trim(struct cs_etm_synth *synth)
{
	while (synth->cache_memory > MAX_MEMORY)
		flush_task(synth,
			   list_first_entry(&synth->cached_tasks, struct cs_etm_task, cached));
}

/* Deliver the sums and drop the blocks of thread @tid, and of the threads of @pid. */
void cs_etm_cache__flush(struct cs_etm_synth *synth, pid_t pid, pid_t tid)
{
	struct cs_etm_task *task, *next;

	list_for_each_entry_safe(task, next, &synth->cached_tasks, cached) {
		if (pid == CS_ETM_ALL_TASKS || (pid > 0 && thread__pid(task->thread) == pid) ||
		    thread__tid(task->thread) == tid)
			flush_task(synth, task);
	}
}
