// SPDX-License-Identifier: GPL-2.0
/*
 * The A64 instructions that end a block. They are all in one encoding group,
 * "Branches, Exception Generating and System instructions" (Arm DDI 0487, C4.1).
 */
#include "cs-etm-a64.h"

#include <linux/kernel.h>

#include "event.h"

#define JUMP		PERF_IP_FLAG_BRANCH
#define CONDITIONAL	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CONDITIONAL)
#define CALL		(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL)
#define RETURN		(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN)
#define ERET		(RETURN | PERF_IP_FLAG_INTERRUPT)

/* A direct branch has its offset in @width bits from bit @shift. The first match counts. */
static const struct encoding {
	u32 mask, value;
	enum cs_etm_waypoint waypoint;
	u32 branch;
	u8 shift, width;
	bool is_wait;
} encodings[] = {
#define DIRECT(m, v, flags, s, w)	{ m, v, CS_ETM_WAYPOINT_DIRECT, flags, s, w, false }
#define INDIRECT(m, v, flags)		{ m, v, CS_ETM_WAYPOINT_INDIRECT, flags, 0, 0, false }
#define OTHER(m, v, waypoint, wait)	{ m, v, waypoint, 0, 0, 0, wait }
	DIRECT(0xfc000000, 0x14000000, JUMP, 0, 26),		/* B */
	DIRECT(0xfc000000, 0x94000000, CALL, 0, 26),		/* BL */
	DIRECT(0xff000000, 0x54000000, CONDITIONAL, 5, 19),	/* B.cond, BC.cond */
	DIRECT(0x7e000000, 0x34000000, CONDITIONAL, 5, 19),	/* CBZ, CBNZ */
	DIRECT(0x7e000000, 0x36000000, CONDITIONAL, 5, 14),	/* TBZ, TBNZ */
	DIRECT(0x7e000000, 0x74000000, CONDITIONAL, 5, 9),	/* CB<cc>, CBB, CBH */
	INDIRECT(0xfffffc1f, 0xd65f0000, RETURN),		/* RET */
	INDIRECT(0xfffffc1f, 0xd61f0000, JUMP),			/* BR */
	INDIRECT(0xfffffc1f, 0xd63f0000, CALL),			/* BLR */
	INDIRECT(0xfffff81f, 0xd61f081f, JUMP),			/* BRAAZ, BRABZ */
	INDIRECT(0xfffff81f, 0xd63f081f, CALL),			/* BLRAAZ, BLRABZ */
	INDIRECT(0xfffff800, 0xd71f0800, JUMP),			/* BRAA, BRAB */
	INDIRECT(0xfffff800, 0xd73f0800, CALL),			/* BLRAA, BLRAB */
	INDIRECT(0xfffffbe0, 0xd65f0be0, RETURN),		/* RETAA, RETAASPPCR, and B */
	INDIRECT(0xffc0001f, 0x5500001f, RETURN),		/* RETAASPPC, RETABSPPC */
	INDIRECT(0xffffffff, 0xd69f03e0, ERET),			/* ERET */
	INDIRECT(0xfffffbff, 0xd69f0bff, ERET),			/* ERETAA, ERETAB */
	OTHER(0xfffff0ff, 0xd50330df, CS_ETM_WAYPOINT_BARRIER, false),	/* ISB */
	OTHER(0xffffffdf, 0xd503205f, CS_ETM_WAYPOINT_BARRIER, true),	/* WFE, WFI */
	OTHER(0xffffffc0, 0xd5031000, CS_ETM_WAYPOINT_BARRIER, true),	/* WFET, WFIT */
	OTHER(0xfe000000, 0xd4000000, CS_ETM_NO_WAYPOINT, false),	/* SVC, MSR, ... */
};

struct cs_etm_a64_insn cs_etm_a64__classify(u32 opcode, bool waits_are_waypoints)
{
	struct cs_etm_a64_insn insn = {};

	/* UDF is also what a hole in an image reads as */
	if ((opcode & 0x1c000000) != 0x14000000) {
		if (!(opcode >> 16))
			insn.waypoint = CS_ETM_WAYPOINT_INVALID;
		return insn;
	}

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		const struct encoding *encoding = &encodings[i];

		if ((opcode & encoding->mask) != encoding->value)
			continue;

		if (!encoding->is_wait || waits_are_waypoints)
			insn.waypoint = encoding->waypoint;
		insn.branch = encoding->branch;
		if (encoding->width)
			insn.offset = CS_ETM_A64_SIZE *
				      ((s32)(opcode << (32 - encoding->shift - encoding->width)) >>
				       (32 - encoding->width));
		return insn;
	}

	insn.waypoint = CS_ETM_WAYPOINT_INVALID;
	return insn;
}
