/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_BLOCKS_H
#define __PERF_CS_ETM_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

#include "cs-etm-a64.h"

struct cs_etm_client;

/**
 * struct cs_etm_block - The instructions from an address up to the next waypoint.
 * @next: What runs after an N and after an E atom, or NULL if that takes thought.
 * @counts: How many of each atom it has had that the client was not told of.
 * @counted: The next block in the cache's list of those that have counts.
 * @collision: The next in its hash bucket.
 * @waypoint: Its last instruction. If there is none, code is missing after it.
 *	      An invalid instruction is not among the @nr_insns either.
 * @plain_indirect: An E atom needs nothing but an address to follow it.
 * @listed: It is in that list.
 */
struct cs_etm_block {
	struct cs_etm_block *next[2];
	u64 start;
	u32 nr_insns;
	u8 waypoint;
	bool plain_indirect;
	bool listed;
	u64 counts[2];
	struct cs_etm_block *counted, *collision;
	s32 offset;
	u32 branch;
};

/**
 * struct cs_etm_blocks - The blocks of one thread, by address. It starts as zeroes.
 * @has_holes: Some end where code was missing, and it may have come since.
 * @waits_are_waypoints: How the blocks were cut.
 */
struct cs_etm_blocks {
	struct cs_etm_block **buckets;
	size_t mask, nr;
	struct cs_etm_block *counted;
	struct cs_etm_block_chunk *chunks;
	bool has_holes;
	bool waits_are_waypoints;
};

static inline u64 cs_etm_block__end(const struct cs_etm_block *block)
{
	return block->start + (u64)block->nr_insns * CS_ETM_A64_SIZE;
}

static inline size_t cs_etm_blocks__bucket(const struct cs_etm_blocks *blocks, u64 address)
{
	return (address / CS_ETM_A64_SIZE * 0x9e3779b97f4a7c15ULL >> 32) & blocks->mask;
}

static __always_inline struct cs_etm_block *cs_etm_blocks__find(const struct cs_etm_blocks *blocks,
								u64 address)
{
	struct cs_etm_block *block = NULL;

	if (blocks->buckets)
		block = blocks->buckets[cs_etm_blocks__bucket(blocks, address)];
	while (block && block->start != address)
		block = block->collision;

	return block;
}

struct cs_etm_block *cs_etm_blocks__add(struct cs_etm_blocks *blocks, struct cs_etm_client *client,
					u64 address);
size_t cs_etm_blocks__memory(const struct cs_etm_blocks *blocks);
void cs_etm_blocks__clear(struct cs_etm_blocks *blocks);

#endif /* __PERF_CS_ETM_BLOCKS_H */
