// SPDX-License-Identifier: GPL-2.0
/*
 * Samples that are alike, counted so that they can be delivered as one.
 */
#include "cs-etm-sums.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_NR_SLOTS	64

static struct cs_etm_sum *find_slot(const struct cs_etm_sums *sums,
				    const struct cs_etm_sum_key *key)
{
	u64 mixed = key->ip ^ (u64)key->cpu << 20 ^ (u64)key->parallelism << 10 ^ key->is_branch;

	for (size_t i = mixed * 0x9e3779b97f4a7c15ULL >> 32;; i++) {
		struct cs_etm_sum *slot = &sums->slots[i & (sums->nr_slots - 1)];

		if (!slot->count ||
		    (slot->key.ip == key->ip && slot->key.cpu == key->cpu &&
		     slot->key.parallelism == key->parallelism &&
		     slot->key.is_branch == key->is_branch))
			return slot;
	}
}

static int grow(struct cs_etm_sums *sums)
{
	struct cs_etm_sums larger = {
		.nr_slots = 2 * sums->nr_slots ?: FIRST_NR_SLOTS,
		.nr_used = sums->nr_used,
	};

	larger.slots = calloc(larger.nr_slots, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;

	for (size_t i = 0; i < sums->nr_slots; i++) {
		if (sums->slots[i].count)
			*find_slot(&larger, &sums->slots[i].key) = sums->slots[i];
	}

	free(sums->slots);
	*sums = larger;
	return 0;
}

int cs_etm_sums__add(struct cs_etm_sums *sums, const struct cs_etm_sum_key *key, u64 count)
{
	struct cs_etm_sum *slot;

	if (!count)
		return 0;
	if (2 * sums->nr_used >= sums->nr_slots && grow(sums))
		return -ENOMEM;

	slot = find_slot(sums, key);
	sums->nr_used += !slot->count;
	slot->key = *key;
	slot->count += count;
	return 0;
}

void cs_etm_sums__clear(struct cs_etm_sums *sums)
{
	free(sums->slots);
	*sums = (struct cs_etm_sums){};
}
