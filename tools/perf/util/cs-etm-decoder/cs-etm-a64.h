/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_A64_H
#define __PERF_CS_ETM_A64_H

#include <stdbool.h>
#include <linux/types.h>

#define CS_ETM_A64_SIZE	4

/* A waypoint is an instruction for which the trace has an atom. */
enum cs_etm_waypoint {
	CS_ETM_NO_WAYPOINT,
	/* ISB and the like, after which the next instruction runs either way */
	CS_ETM_WAYPOINT_BARRIER,
	CS_ETM_WAYPOINT_DIRECT,
	CS_ETM_WAYPOINT_INDIRECT,
	/* No instruction, or a branch that we do not know */
	CS_ETM_WAYPOINT_INVALID,
};

/**
 * struct cs_etm_a64_insn - What an instruction means to the trace.
 * @branch: PERF_IP_FLAG_*, if it is taken.
 * @offset: From the instruction to the target of a direct branch.
 */
struct cs_etm_a64_insn {
	enum cs_etm_waypoint waypoint;
	u32 branch;
	s32 offset;
};

struct cs_etm_a64_insn cs_etm_a64__classify(u32 opcode, bool waits_are_waypoints);

#endif /* __PERF_CS_ETM_A64_H */
