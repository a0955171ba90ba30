/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A decoder turns one trace unit's packets into the ranges of code that ran. It
 * knows nothing of threads, maps, samples or time: it asks its client for code,
 * and tells it what happened.
 */
#ifndef __PERF_CS_ETM_BACKEND_H
#define __PERF_CS_ETM_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "cs-etm-packets.h"

struct cs_etm_blocks;

enum cs_etm_insn_set {
	CS_ETM_A64,
	CS_ETM_A32,
	CS_ETM_T32,
};

/**
 * struct cs_etm_range - Instructions that ran one after another.
 * @end: Just after the last.
 * @branch: PERF_IP_FLAG_* if the last is a branch that was taken, or else 0.
 *	    Its target is where the next range or exception is.
 * @nr_skipped: How many instructions ran just before, of which the client was not told.
 * @entry: The first of those, if there are any.
 */
struct cs_etm_range {
	u64 start, end;
	u32 nr_insns;
	u32 branch;
	bool indirect;
	u8 last_size;
	enum cs_etm_insn_set insn_set;
	u64 nr_skipped, entry;
};

/* Why a decoder cannot follow the program for now */
enum cs_etm_break {
	CS_ETM_BREAK_TRACE_OFF,
	CS_ETM_BREAK_OVERFLOW,
	/* The client could not read the code at the address */
	CS_ETM_BREAK_NO_CODE,
	/* The trace does not fit the code, or is corrupt */
	CS_ETM_BREAK_MISMATCH,
};

/**
 * struct cs_etm_client - The user of a decoder, to be embedded in its own state.
 * @read: Copy up to @size bytes of code in the current context, and return how many.
 * @context: Comes before any code is read under it.
 * @exception: @resume is where the program goes on afterwards, or 0 if the trace
 *	       does not say.
 * @exception_return: The last range's branch was one.
 * @glimpse: From a decoder that reads no code: the program was at @address.
 * @cycles: Optional: so many have passed from the last call to the end of the last
 *	    range, or 0 if that is unknown.
 * @blocks: A cache for the code of the current context.
 * @budget: A decoder may skip ranges while they come to fewer instructions than
 *	    this. It counts them in @blocks. The client updates it in each call.
 * @wanted: It must not skip a range whose branch has any of these flags.
 * @wants_indirect: Nor one whose branch is indirect.
 * @watches_reads: Nor any from before a call of @read.
 */
struct cs_etm_client {
	size_t (*read)(struct cs_etm_client *client, u64 address, void *code, size_t size);
	void (*context)(struct cs_etm_client *client, const struct cs_etm_context *context);
	void (*range)(struct cs_etm_client *client, const struct cs_etm_range *range);
	void (*exception)(struct cs_etm_client *client, enum cs_etm_exception_kind kind,
			  u64 resume);
	void (*exception_return)(struct cs_etm_client *client);
	void (*broken)(struct cs_etm_client *client, enum cs_etm_break why, u64 address);
	void (*glimpse)(struct cs_etm_client *client, u64 address);
	void (*cycles)(struct cs_etm_client *client, u32 count);
	struct cs_etm_blocks *blocks;
	u64 budget;
	u32 wanted;
	bool wants_indirect;
	bool watches_reads;
};

/**
 * struct cs_etm_backend - A decoder.
 * @decode: Takes whole packets, which follow those of the last call.
 * @reset: Give out what is held back, and wait for a sync.
 * @forget_code: What the client would read may have changed. It is optional.
 */
struct cs_etm_backend {
	struct cs_etm_client *client;
	void (*decode)(struct cs_etm_backend *backend, const u8 *bytes, size_t size);
	void (*reset)(struct cs_etm_backend *backend);
	void (*forget_code)(struct cs_etm_backend *backend);
	void (*free)(struct cs_etm_backend *backend);
};

#endif /* __PERF_CS_ETM_BACKEND_H */
