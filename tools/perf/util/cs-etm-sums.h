/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_SUMS_H
#define __PERF_CS_ETM_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

/* All that tells a thread's samples apart, for a tool that only adds them up */
struct cs_etm_sum_key {
	u64 ip;
	u16 cpu;
	u16 parallelism;
	bool is_branch;
};

/* A @count of 0 is a free slot. */
struct cs_etm_sum {
	struct cs_etm_sum_key key;
	u64 count;
};

/* One thread's, in a hash table with open addressing. It starts as zeroes. */
struct cs_etm_sums {
	struct cs_etm_sum *slots;
	size_t nr_slots, nr_used;
};

int cs_etm_sums__add(struct cs_etm_sums *sums, const struct cs_etm_sum_key *key, u64 count);
void cs_etm_sums__clear(struct cs_etm_sums *sums);

static inline size_t cs_etm_sums__memory(const struct cs_etm_sums *sums)
{
	return sums->nr_slots * sizeof(*sums->slots);
}

#endif /* __PERF_CS_ETM_SUMS_H */
