/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_AUXTRACE_ZSTD_H
#define __PERF_AUXTRACE_ZSTD_H

#include <errno.h>
#include <stddef.h>

#include <linux/compiler.h>
#include <linux/types.h>

/**
 * struct auxtrace_zstd - The compressed trace of one PERF_RECORD_AUXTRACE.
 * @data: What follows the record.
 * @size: How much of that there is, which is less in a file that is cut short.
 * @raw_size: The size of the trace.
 */
struct auxtrace_zstd {
	u8 *data;
	size_t size;
	u32 raw_size;
};

#ifdef HAVE_ZSTD_SUPPORT
int auxtrace_zstd__pack(struct auxtrace_zstd *packed, const u8 *trace, u32 size, int level);
int auxtrace_zstd__unpack(const struct auxtrace_zstd *packed, u64 skip, u8 *trace, size_t size);
u32 auxtrace_zstd__available(const struct auxtrace_zstd *packed);
#else
static inline int auxtrace_zstd__pack(struct auxtrace_zstd *packed __maybe_unused,
				      const u8 *trace __maybe_unused, u32 size __maybe_unused,
				      int level __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline int auxtrace_zstd__unpack(const struct auxtrace_zstd *packed __maybe_unused,
					u64 skip __maybe_unused, u8 *trace __maybe_unused,
					size_t size __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline u32 auxtrace_zstd__available(const struct auxtrace_zstd *packed)
{
	return packed->raw_size;
}
#endif

#endif /* __PERF_AUXTRACE_ZSTD_H */
