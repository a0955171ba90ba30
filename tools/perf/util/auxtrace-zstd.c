// SPDX-License-Identifier: GPL-2.0
/*
 * The format of compressed AUX area trace. Each block is a zstd frame of its own,
 * so that a reader can start anywhere:
 *
 *   | le32 end of each frame | frame 0 | frame 1 | ... | padding |
 */
#include "auxtrace-zstd.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/unaligned.h>

#define RAW_BLOCK_SIZE	((size_t)SZ_64K)

static size_t nr_blocks(const struct auxtrace_zstd *packed)
{
	return DIV_ROUND_UP((u64)packed->raw_size, RAW_BLOCK_SIZE);
}

static size_t block_size(const struct auxtrace_zstd *packed, size_t block)
{
	return min(packed->raw_size - block * RAW_BLOCK_SIZE, RAW_BLOCK_SIZE);
}

/* Returns false if the block's frame is not all there. */
static bool find_frame(const struct auxtrace_zstd *packed, size_t block, size_t *start, size_t *end)
{
	*start = nr_blocks(packed) * sizeof(u32);
	if (block >= nr_blocks(packed) || *start > packed->size)
		return false;

	if (block)
		*start = get_unaligned_le32(packed->data + (block - 1) * sizeof(u32));
	*end = get_unaligned_le32(packed->data + block * sizeof(u32));
	return *start < *end && *end <= packed->size;
}

/* The caller frees @packed->data. */
int auxtrace_zstd__pack(struct auxtrace_zstd *packed, const u8 *trace, u32 size, int level)
{
	size_t bound = ZSTD_compressBound(RAW_BLOCK_SIZE);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	int err = 0;

	packed->raw_size = size;
	packed->size = nr_blocks(packed) * sizeof(u32);
	packed->data = malloc(packed->size + nr_blocks(packed) * bound + sizeof(u64));
	if (!context || !packed->data)
		err = -ENOMEM;

	/* Damaged trace would still decode, as some other path through the program */
	if (!err) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	}

	for (size_t block = 0; !err && block < nr_blocks(packed); block++) {
		size_t n = ZSTD_compress2(context, packed->data + packed->size, bound,
					  trace + block * RAW_BLOCK_SIZE,
					  block_size(packed, block));

		err = ZSTD_isError(n) ? -ENOMEM : 0;
		packed->size += n;
		put_unaligned_le32(packed->size, packed->data + block * sizeof(u32));
	}

	while (!err && packed->size % sizeof(u64))
		packed->data[packed->size++] = 0;

	ZSTD_freeCCtx(context);
	return err;
}

/* How much of the trace is in whole frames */
u32 auxtrace_zstd__available(const struct auxtrace_zstd *packed)
{
	size_t block = 0, start, end;

	while (find_frame(packed, block, &start, &end))
		block++;

	return min_t(u64, (u64)block * RAW_BLOCK_SIZE, packed->raw_size);
}

/* Get the @size bytes that follow the first @skip. Returns -EBADMSG for damage. */
int auxtrace_zstd__unpack(const struct auxtrace_zstd *packed, u64 skip, u8 *trace, size_t size)
{
	u8 raw[SZ_64K];

	if (skip > packed->raw_size || size > packed->raw_size - skip)
		return -EBADMSG;

	while (size) {
		size_t block = skip / RAW_BLOCK_SIZE, within = skip % RAW_BLOCK_SIZE;
		size_t n = min(size, RAW_BLOCK_SIZE - within), start, end;

		if (!find_frame(packed, block, &start, &end) ||
		    ZSTD_decompress(raw, sizeof(raw), packed->data + start, end - start) !=
		    block_size(packed, block))
			return -EBADMSG;

		memcpy(trace, raw + within, n);
		trace += n;
		skip += n;
		size -= n;
	}

	return 0;
}
