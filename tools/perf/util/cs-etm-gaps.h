/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_GAPS_H
#define __PERF_CS_ETM_GAPS_H

#include <linux/list.h>
#include <linux/types.h>
#include <sys/types.h>

struct itrace_synth_opts;
struct perf_session;

/* These are the codes of PERF_RECORD_AUXTRACE_ERROR, so keep the values. */
enum cs_etm_gap_cause {
	CS_ETM_GAP_LOST = 1,
	CS_ETM_GAP_OVERFLOW = 2,
	CS_ETM_GAP_BUSY = 3,
	CS_ETM_GAP_UNTRACED_CPU = 4,
	CS_ETM_GAP_UNDECODABLE = 5,
	CS_ETM_GAP_NO_IMAGE = 6,
	CS_ETM_GAP_WRONG_IMAGE = 7,
	CS_ETM_GAP_UNKNOWN_TASK = 8,
	CS_ETM_GAP_CODE_IN_DOUBT = 9,
};

/**
 * struct cs_etm_gap - A place where trace is missing.
 * @list: In a list that is in order of @time.
 * @ip: The code that it is about, or 0.
 * @ongoing: This is only its start. It lasts until @cpu has trace again.
 */
struct cs_etm_gap {
	struct list_head list;
	enum cs_etm_gap_cause cause;
	int cpu;
	pid_t pid;
	pid_t tid;
	u64 time;
	u64 ip;
	bool ongoing;
};

int cs_etm_gap__report(const struct cs_etm_gap *gap, struct perf_session *session,
		       const struct itrace_synth_opts *opts);

int cs_etm_gaps__add(struct list_head *gaps, const struct cs_etm_gap *gap);
void cs_etm_gaps__sort(struct list_head *gaps);
void cs_etm_gaps__free(struct list_head *gaps);

#endif /* __PERF_CS_ETM_GAPS_H */
