/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_FRAMES_H
#define __PERF_CS_ETM_FRAMES_H

#include <stddef.h>
#include <sys/types.h>
#include <linux/types.h>

#define CS_ETM_FRAME_SIZE	16
/* IDs from here on are reserved, and 0 is padding */
#define CS_ETM_NR_TRACE_IDS	0x70
/* A run is followed by this many zeroes, so that one check serves a whole packet */
#define CS_ETM_RUN_PADDING	64

/* The byte at @in_run came from the frame at @in_frames. */
struct cs_etm_mark {
	size_t in_run, in_frames;
};

/* One trace unit's bytes. The marks are sparse, and give their order in the sink. */
struct cs_etm_run {
	u8 *bytes;
	size_t size, allocated;
	struct cs_etm_mark *marks;
	size_t nr_marks;
};

ssize_t cs_etm_frames__split(const u8 *frames, size_t size,
			     struct cs_etm_run runs[CS_ETM_NR_TRACE_IDS]);
int cs_etm_run__copy(struct cs_etm_run *run, const u8 *bytes, size_t size);
size_t cs_etm_run__arrival(const struct cs_etm_run *run, size_t offset);
void cs_etm_run__exit(struct cs_etm_run *run);

#endif /* __PERF_CS_ETM_FRAMES_H */
