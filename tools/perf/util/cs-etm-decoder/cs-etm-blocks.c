// SPDX-License-Identifier: GPL-2.0
/*
 * A program runs the same few blocks over and over, so each is read only once.
 * Blocks point at each other, and so can only be freed all together.
 */
#include "cs-etm-blocks.h"

#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "cs-etm-backend.h"

#define BLOCKS_PER_CHUNK	64
#define FIRST_NR_BUCKETS	256
/* Most blocks are shorter than this */
#define READ_SIZE		128

struct cs_etm_block_chunk {
	struct cs_etm_block_chunk *older;
	struct cs_etm_block blocks[BLOCKS_PER_CHUNK];
};

static void insert(struct cs_etm_blocks *blocks, struct cs_etm_block *block)
{
	size_t bucket = cs_etm_blocks__bucket(blocks, block->start);

	block->collision = blocks->buckets[bucket];
	blocks->buckets[bucket] = block;
}

/* At most half the buckets are used. */
static bool grow_table(struct cs_etm_blocks *blocks)
{
	size_t old_nr = blocks->buckets ? blocks->mask + 1 : 0;
	size_t new_nr = old_nr ? 2 * old_nr : FIRST_NR_BUCKETS;
	struct cs_etm_block **old = blocks->buckets, **new;

	if (2 * blocks->nr < old_nr)
		return true;

	new = calloc(new_nr, sizeof(*new));
	if (!new)
		return false;

	blocks->buckets = new;
	blocks->mask = new_nr - 1;
	for (size_t i = 0; i < old_nr; i++) {
		for (struct cs_etm_block *block = old[i], *next; block; block = next) {
			next = block->collision;
			insert(blocks, block);
		}
	}

	free(old);
	return true;
}

static struct cs_etm_block *allocate(struct cs_etm_blocks *blocks)
{
	if (!grow_table(blocks))
		return NULL;

	if (!(blocks->nr % BLOCKS_PER_CHUNK)) {
		struct cs_etm_block_chunk *chunk = malloc(sizeof(*chunk));

		if (!chunk)
			return NULL;
		chunk->older = blocks->chunks;
		blocks->chunks = chunk;
	}

	return &blocks->chunks->blocks[blocks->nr++ % BLOCKS_PER_CHUNK];
}

static void read_block(struct cs_etm_block *block, struct cs_etm_client *client,
		       bool waits_are_waypoints)
{
	u8 code[READ_SIZE];
	size_t len;

	while ((len = client->read(client, cs_etm_block__end(block), code, sizeof(code))) >=
	       CS_ETM_A64_SIZE) {
		for (size_t at = 0; len - at >= CS_ETM_A64_SIZE; at += CS_ETM_A64_SIZE) {
			struct cs_etm_a64_insn insn;

			insn = cs_etm_a64__classify(get_unaligned_le32(code + at),
						    waits_are_waypoints);
			block->nr_insns += insn.waypoint != CS_ETM_WAYPOINT_INVALID;
			if (insn.waypoint) {
				block->waypoint = insn.waypoint;
				block->branch = insn.branch;
				block->offset = insn.offset;
				return;
			}
		}
	}
}

/* Read the block at @address, which is not in the cache. NULL is no memory. */
struct cs_etm_block *cs_etm_blocks__add(struct cs_etm_blocks *blocks, struct cs_etm_client *client,
					u64 address)
{
	struct cs_etm_block *block = allocate(blocks);

	if (!block)
		return NULL;

	*block = (struct cs_etm_block){ .start = address };
	read_block(block, client, blocks->waits_are_waypoints);
	blocks->has_holes |= !block->waypoint;
	insert(blocks, block);
	return block;
}

size_t cs_etm_blocks__memory(const struct cs_etm_blocks *blocks)
{
	if (!blocks->buckets)
		return 0;

	return DIV_ROUND_UP(blocks->nr, BLOCKS_PER_CHUNK) * sizeof(struct cs_etm_block_chunk) +
	       (blocks->mask + 1) * sizeof(*blocks->buckets);
}

/* Any counts are lost. */
void cs_etm_blocks__clear(struct cs_etm_blocks *blocks)
{
	while (blocks->chunks) {
		struct cs_etm_block_chunk *chunk = blocks->chunks;

		blocks->chunks = chunk->older;
		free(chunk);
	}

	free(blocks->buckets);
	*blocks = (struct cs_etm_blocks){ .waits_are_waypoints = blocks->waits_are_waypoints };
}
