/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_SEGMENTS_H
#define __PERF_CS_ETM_SEGMENTS_H

#include "cs-etm-packets.h"

/* Why a segment ends */
enum cs_etm_segment_end {
	/* The next one carries on from it */
	CS_ETM_END_NONE,
	CS_ETM_END_TRACE_OFF,
	CS_ETM_END_OVERFLOW,
	/* A packet is invalid, and the bytes up to the next sync are left out */
	CS_ETM_END_CORRUPT,
};

/**
 * struct cs_etm_segment - Whole packets that have one time and one context.
 * @timestamp: 0 if the run has none.
 * @entry: Where the code starts, if tracing was off or in another context, or else 0.
 * @exit: The return address of its last exception, or 0.
 * @has_code: It has an atom or an exception.
 */
struct cs_etm_segment {
	const u8 *bytes;
	size_t size;
	u64 timestamp;
	struct cs_etm_context context;
	u64 entry, exit;
	enum cs_etm_segment_end end;
	bool has_code;
};

/**
 * struct cs_etm_segments - All those of a run.
 * @skipped: There was trace before the first sync.
 * @has_special: There is a CS_ETM_PKT_SPECIAL.
 */
struct cs_etm_segments {
	struct cs_etm_segment *array;
	size_t nr;
	bool skipped;
	bool has_special, has_aarch32;
};

int cs_etm_segments__cut(struct cs_etm_segments *segments, const struct cs_etm_unit *unit,
			 const u8 *bytes, size_t size);

#endif /* __PERF_CS_ETM_SEGMENTS_H */
