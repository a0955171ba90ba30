/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_PACKETS_H
#define __PERF_CS_ETM_PACKETS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/types.h>
#include <linux/unaligned.h>

struct cs_etm_unit;

/* A header from here on is a whole packet of atoms */
#define CS_ETM_FIRST_ATOM_HEADER	0xc0
#define CS_ETM_SHORT_ADDRESS_HEADER	0x95

enum cs_etm_packet_kind {
	CS_ETM_PKT_ATOMS,
	CS_ETM_PKT_ADDRESS,
	CS_ETM_PKT_ADDRESS_CONTEXT,
	CS_ETM_PKT_CONTEXT,
	CS_ETM_PKT_TIMESTAMP,
	CS_ETM_PKT_TRACE_ON,
	CS_ETM_PKT_SYNC,
	CS_ETM_PKT_TRACE_INFO,
	/* The next address is where it returns to */
	CS_ETM_PKT_EXCEPTION,
	CS_ETM_PKT_EXCEPTION_RETURN,
	CS_ETM_PKT_OVERFLOW,
	CS_ETM_PKT_CYCLES,
	/* Says nothing about the program's path: an event or padding */
	CS_ETM_PKT_OTHER,
	/* Bears on the path in some other way: speculation, Q, a source address, ... */
	CS_ETM_PKT_SPECIAL,
	CS_ETM_PKT_BAD,
};

enum cs_etm_exception_kind {
	/* SVC, HVC or SMC */
	CS_ETM_EXCEPTION_CALL,
	CS_ETM_EXCEPTION_FAULT,
	CS_ETM_EXCEPTION_ASYNC,
};

struct cs_etm_context {
	u8 el;
	bool aarch64;
	/* -1 if the trace has not said */
	pid_t tid;
};

/**
 * struct cs_etm_parser - Reads ETMv4 and ETE packets, and keeps what they imply.
 * @next: The next packet. A packet that is cut short leaves it past @end.
 * @end: Followed by CS_ETM_RUN_PADDING zeroes.
 * @addresses: The last three, newest first, against which others are compressed.
 * @cycles: The last cycle count, or 0 if it was unknown. Packets leave out @threshold.
 * @exception: The type in the last exception packet.
 * @exception_at_target: Its address is also the target of the branch before it.
 */
struct cs_etm_parser {
	const u8 *next, *end;
	u64 addresses[3];
	u64 timestamp;
	struct cs_etm_context context;
	u32 cycles, threshold;
	u16 exception;
	bool exception_at_target;
	const struct cs_etm_unit *unit;
};

void cs_etm_parser__init(struct cs_etm_parser *parser, const struct cs_etm_unit *unit,
			 const u8 *bytes, size_t size);
bool cs_etm_parser__find_sync(struct cs_etm_parser *parser);
enum cs_etm_packet_kind cs_etm_parser__next_rare(struct cs_etm_parser *parser);
enum cs_etm_exception_kind cs_etm_exception_kind(const struct cs_etm_unit *unit, u32 type);

static inline void cs_etm_parser__push_address(struct cs_etm_parser *parser, u64 address)
{
	parser->addresses[2] = parser->addresses[1];
	parser->addresses[1] = parser->addresses[0];
	parser->addresses[0] = address;
}

/* Its low two bits say which of the last three addresses it repeats. */
static inline bool cs_etm_is_address_match(u8 header)
{
	return header >= 0x90 && header <= 0x92;
}

/* Step over the packet at @next, which replaces 9 or 17 low bits of @last. */
static __always_inline u64 cs_etm_short_address(const u8 **next, u64 last)
{
	const u8 *packet = *next;
	u64 wide = packet[1] >> 7, mask = 0x1ff | (-wide & 0x1fe00);

	*next += 2 + wide;
	return (last & ~mask) | (((packet[1] & 0x7f) << 2 | packet[2] << 9) & mask);
}

static inline bool cs_etm_is_long_address(u8 header)
{
	return header == 0x9a || header == 0x9d;
}

/* Step over one of those in A64 code. It has 32 bits to go below those of @last, or 64. */
static __always_inline u64 cs_etm_long_address(const u8 **next, u64 last)
{
	u64 bytes = get_unaligned_le64(*next + 1), wide = **next & 1;

	*next += 5 + 4 * wide;
	return ((wide ? bytes : last) & ~0xffffffffULL) | (bytes & 0xffff0000) |
	       (bytes & 0x7f) << 2 | (bytes & 0x7f00) << 1;
}

/* Read one packet. All but a few are atoms, or the two shortest forms of address. */
static __always_inline enum cs_etm_packet_kind cs_etm_parser__next(struct cs_etm_parser *parser)
{
	u8 header = *parser->next;
	u64 address;

	if (header >= CS_ETM_FIRST_ATOM_HEADER) {
		parser->next++;
		return CS_ETM_PKT_ATOMS;
	}

	if (header == CS_ETM_SHORT_ADDRESS_HEADER)
		address = cs_etm_short_address(&parser->next, parser->addresses[0]);
	else if (cs_etm_is_address_match(header))
		address = parser->addresses[*parser->next++ & 3];
	else
		return cs_etm_parser__next_rare(parser);

	cs_etm_parser__push_address(parser, address);
	return CS_ETM_PKT_ADDRESS;
}

#endif /* __PERF_CS_ETM_PACKETS_H */
