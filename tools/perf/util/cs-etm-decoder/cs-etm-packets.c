// SPDX-License-Identifier: GPL-2.0
/*
 * The packets of ETMv4 (Arm IHI 0064) and ETE (Arm DDI 0487) instruction trace.
 * Nothing here needs the program's code.
 */
#include "cs-etm-packets.h"

#include <string.h>

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "cs-etm.h"
#include "cs-etm-unit.h"

#define TRCIDR0_TRCCCI		BIT(7)
#define TRCIDR0_COMMOPT		BIT(29)
#define TRCIDR2_CIDSIZE		GENMASK(9, 5)
#define TRCIDR2_VMIDSIZE	GENMASK(14, 10)

#define VERSION_ETE		0x50

#define MORE_BYTES		0x80
#define NR_INFO_SECTIONS	5
#define INFO_SPECULATION	2
#define INFO_THRESHOLD		3
#define CONTEXT_EL		GENMASK(1, 0)
#define CONTEXT_AARCH64		BIT(4)
#define CONTEXT_HAS_VMID	BIT(6)
#define CONTEXT_HAS_CID		BIT(7)

#define ETE_EXCEPTION_RESET	0x00
#define ETE_EXCEPTION_TX_FAIL	0x18

static const u8 sync_packet[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80 };

void cs_etm_parser__init(struct cs_etm_parser *parser, const struct cs_etm_unit *unit,
			 const u8 *bytes, size_t size)
{
	*parser = (struct cs_etm_parser){
		.next = bytes,
		.end = size ? bytes + size : bytes,
		.context.tid = -1,
		.unit = unit,
	};
}

/* Move to the next alignment packet, or to the end if there is none. */
bool cs_etm_parser__find_sync(struct cs_etm_parser *parser)
{
	const u8 *sync = NULL;

	if (parser->next < parser->end)
		sync = memmem(parser->next, parser->end - parser->next, sync_packet,
			      sizeof(sync_packet));

	parser->next = sync ?: parser->end;
	return sync;
}

/* It has seven bits in each byte. */
static u32 read_number(struct cs_etm_parser *parser)
{
	u32 number = 0;

	for (int i = 0; i < 5; i++) {
		number |= (u32)(*parser->next & 0x7f) << 7 * i;
		if (!(*parser->next++ & MORE_BYTES))
			break;
	}

	return number;
}

static u64 replace_low_bits(u64 old, u64 new, int nr_bits)
{
	return (old >> nr_bits << nr_bits) | new;
}

/* T32 addresses have one more bit at the bottom than A32 and A64 ones. */
static void read_short_address(struct cs_etm_parser *parser, bool t32)
{
	int shift = t32 ? 1 : 2, nr_bits = 7 + shift;
	u64 low = (*parser->next & 0x7f) << shift;

	if (*parser->next++ & MORE_BYTES) {
		low |= (u64)*parser->next++ << nr_bits;
		nr_bits += 8;
	}

	cs_etm_parser__push_address(parser, replace_low_bits(parser->addresses[0], low, nr_bits));
}

static void read_long_address(struct cs_etm_parser *parser, bool t32, bool wide)
{
	const u8 *bytes = parser->next;
	u64 address = get_unaligned_le32(bytes) & 0xffff0000;

	if (t32)
		address |= (bytes[0] & 0x7f) << 1 | bytes[1] << 8;
	else
		address |= (bytes[0] & 0x7f) << 2 | (bytes[1] & 0x7f) << 9;

	if (wide)
		address |= (u64)get_unaligned_le32(bytes + 4) << 32;
	else if (parser->context.aarch64)
		address = replace_low_bits(parser->addresses[0], address, 32);

	parser->next += wide ? 8 : 4;
	cs_etm_parser__push_address(parser, address);
}

static void read_id(struct cs_etm_parser *parser, unsigned int size, enum cs_etm_tid_source which)
{
	if (size && parser->unit->tid_source == which)
		parser->context.tid = get_unaligned_le32(parser->next) & GENMASK(8 * size - 1, 0);
	parser->next += size;
}

/* Returns false if it has an ID of a size that is reserved. ETMv4.0 has no wide VMID. */
static bool read_context(struct cs_etm_parser *parser)
{
	const struct cs_etm_unit *unit = parser->unit;
	u8 info = *parser->next++;
	u32 vmid_size = info & CONTEXT_HAS_VMID ? FIELD_GET(TRCIDR2_VMIDSIZE, unit->idr2) : 0;
	u32 cid_size = info & CONTEXT_HAS_CID ? FIELD_GET(TRCIDR2_CIDSIZE, unit->idr2) : 0;

	if ((cid_size && cid_size != 4) || vmid_size == 3 ||
	    vmid_size > (cs_etm_unit__version(unit) > 0x40 ? 4 : 1))
		return false;

	parser->context.el = FIELD_GET(CONTEXT_EL, info);
	parser->context.aarch64 = info & CONTEXT_AARCH64;
	read_id(parser, vmid_size, CS_ETM_TID_IN_VMID);
	read_id(parser, cid_size, CS_ETM_TID_IN_CID);
	return true;
}

/* It has only the low bits that have changed. A ninth byte has eight. */
static void read_timestamp(struct cs_etm_parser *parser)
{
	u64 low = 0;

	for (int nr_bits = 0; nr_bits < 56; nr_bits += 7) {
		low |= (u64)(*parser->next & 0x7f) << nr_bits;
		if (!(*parser->next++ & MORE_BYTES)) {
			parser->timestamp = replace_low_bits(parser->timestamp, low, nr_bits + 7);
			return;
		}
	}

	parser->timestamp = low | (u64)*parser->next++ << 56;
}

static enum cs_etm_packet_kind read_trace_info(struct cs_etm_parser *parser)
{
	u8 sections = *parser->next++;

	/* Its length would be a guess */
	if (sections >> NR_INFO_SECTIONS)
		return CS_ETM_PKT_BAD;

	for (int i = 0; i < NR_INFO_SECTIONS; i++) {
		if (!(sections & BIT(i)))
			continue;
		if (i == INFO_SPECULATION && *parser->next && !parser->unit->idr8)
			return CS_ETM_PKT_BAD;
		if (i == INFO_THRESHOLD)
			parser->threshold = read_number(parser);
		else
			read_number(parser);
	}

	memset(parser->addresses, 0, sizeof(parser->addresses));
	parser->timestamp = 0;
	return CS_ETM_PKT_TRACE_INFO;
}

static enum cs_etm_packet_kind read_exception(struct cs_etm_parser *parser)
{
	u8 info = *parser->next++;

	parser->exception = info >> 1 & 0x1f;
	parser->exception_at_target = (info & 0x41) == 0x40;

	if (parser->unit->protocol == CS_ETM_ETE &&
	    (parser->exception == ETE_EXCEPTION_RESET ||
	     parser->exception == ETE_EXCEPTION_TX_FAIL)) {
		parser->next++;
		return CS_ETM_PKT_SPECIAL;
	}

	if (info & MORE_BYTES)
		parser->exception |= (*parser->next++ & 0x1f) << 5;

	return CS_ETM_PKT_EXCEPTION;
}

static enum cs_etm_packet_kind read_extension(struct cs_etm_parser *parser)
{
	/* The padding stands in for what is cut off, and so do a sink's empty frames */
	size_t left = parser->end - parser->next + 1;

	switch (*parser->next) {
	case 0x00:
		if (memcmp(parser->next - 1, sync_packet, min(left, sizeof(sync_packet))))
			return CS_ETM_PKT_BAD;
		parser->next += sizeof(sync_packet) - 1;
		return CS_ETM_PKT_SYNC;
	case 0x03: /* Discard */
		parser->next++;
		return CS_ETM_PKT_SPECIAL;
	case 0x05:
		parser->next++;
		return CS_ETM_PKT_OVERFLOW;
	default:
		return CS_ETM_PKT_BAD;
	}
}

static void read_long_cycle_count(struct cs_etm_parser *parser, u8 header)
{
	u32 idr0 = parser->unit->idr0;

	/* The number of elements that it commits, and then the count if that is known */
	if (!(idr0 & TRCIDR0_COMMOPT) || !(idr0 & TRCIDR0_TRCCCI))
		read_number(parser);
	parser->cycles = header & 1 ? 0 : parser->threshold + read_number(parser);
}

/* Q packets and source addresses take part in the compression of addresses. */
static enum cs_etm_packet_kind read_special_address(struct cs_etm_parser *parser, u8 header)
{
	switch (header) {
	case 0xa0 ... 0xa2:
	case 0xb0 ... 0xb2:
		cs_etm_parser__push_address(parser, parser->addresses[header & 3]);
		break;
	case 0xa5 ... 0xa6:
	case 0xb4 ... 0xb5:
		read_short_address(parser, header == 0xa6 || header == 0xb5);
		break;
	case 0xaa ... 0xab:
	case 0xb6 ... 0xb9:
		read_long_address(parser, header & 1, header >= 0xb8);
		break;
	case 0xac:
		break;
	case 0xaf:
		return CS_ETM_PKT_SPECIAL;
	default:
		return CS_ETM_PKT_BAD;
	}

	/* A Q packet's count of instructions */
	if (header < 0xb0)
		read_number(parser);

	return CS_ETM_PKT_SPECIAL;
}

/* For cs_etm_parser__next() */
enum cs_etm_packet_kind cs_etm_parser__next_rare(struct cs_etm_parser *parser)
{
	u8 header = *parser->next++, version = cs_etm_unit__version(parser->unit);

	switch (header) {
	case 0x00:
		return read_extension(parser);
	case 0x01:
		return read_trace_info(parser);
	case 0x02 ... 0x03:
		read_timestamp(parser);
		if (header & 1)
			read_number(parser);
		return CS_ETM_PKT_TIMESTAMP;
	case 0x04:
		return CS_ETM_PKT_TRACE_ON;
	case 0x06:
		return read_exception(parser);
	case 0x07:
		return version < VERSION_ETE ? CS_ETM_PKT_EXCEPTION_RETURN : CS_ETM_PKT_BAD;
	case 0x09: /* Instrumentation */
		parser->next += 9;
		return CS_ETM_PKT_SPECIAL;
	case 0x0a ... 0x0b: /* Transaction start and commit */
		return CS_ETM_PKT_SPECIAL;
	case 0x0c ... 0x0d: /* Cycle count, format 2 */
		parser->cycles = parser->threshold + (*parser->next++ & 0xf);
		return CS_ETM_PKT_CYCLES;
	case 0x0e ... 0x0f:
		read_long_cycle_count(parser, header);
		return CS_ETM_PKT_CYCLES;
	case 0x10 ... 0x1f: /* Cycle count, format 3 */
		parser->cycles = parser->threshold + (header & 3);
		return CS_ETM_PKT_CYCLES;
	case 0x71 ... 0x7f: /* Events */
	case 0x80: /* The same context */
		return CS_ETM_PKT_OTHER;
	case 0x70: /* Ignore */
		return version >= 0x43 ? CS_ETM_PKT_OTHER : CS_ETM_PKT_BAD;
	case 0x88: /* Timestamp marker */
		return version >= 0x46 ? CS_ETM_PKT_OTHER : CS_ETM_PKT_BAD;
	case 0x2d: /* Commit */
		read_number(parser);
		return CS_ETM_PKT_SPECIAL;
	case 0x2e ... 0x2f: /* The long cancels */
		read_number(parser);
		fallthrough;
	case 0x30 ... 0x3f: /* Mispredict, and the short cancels */
		/* There is nothing to take back, and OpenCSD can take very long to find that */
		return parser->unit->idr8 ? CS_ETM_PKT_SPECIAL : CS_ETM_PKT_BAD;
	case 0x81:
		return read_context(parser) ? CS_ETM_PKT_CONTEXT : CS_ETM_PKT_BAD;
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
		read_long_address(parser, header == 0x83 || header == 0x86, header >= 0x85);
		return read_context(parser) ? CS_ETM_PKT_ADDRESS_CONTEXT : CS_ETM_PKT_BAD;
	case 0x96:
		read_short_address(parser, true);
		return CS_ETM_PKT_ADDRESS;
	case 0x9a ... 0x9b:
	case 0x9d ... 0x9e:
		read_long_address(parser, header == 0x9b || header == 0x9e, header >= 0x9d);
		return CS_ETM_PKT_ADDRESS;
	case 0xa0 ... 0xbf:
		return read_special_address(parser, header);
	default:
		return CS_ETM_PKT_BAD;
	}
}

enum cs_etm_exception_kind cs_etm_exception_kind(const struct cs_etm_unit *unit, u32 type)
{
	const u32 async_v3 = BIT(CS_ETMV3_EXC_IRQ) | BIT(CS_ETMV3_EXC_FIQ) |
			     BIT(CS_ETMV3_EXC_ASYNC_DATA_ABORT) | BIT(CS_ETMV3_EXC_PE_RESET) |
			     BIT(CS_ETMV3_EXC_DEBUG_HALT);
	const u32 async_v4 = BIT(CS_ETMV4_EXC_IRQ) | BIT(CS_ETMV4_EXC_FIQ) |
			     BIT(CS_ETMV4_EXC_SYSTEM_ERROR) | BIT(CS_ETMV4_EXC_RESET) |
			     BIT(CS_ETMV4_EXC_DEBUG_HALT) | BIT(CS_ETMV4_EXC_INST_DEBUG) |
			     BIT(CS_ETMV4_EXC_DATA_DEBUG);
	bool v4 = unit->protocol >= CS_ETM_V4;

	if (type == (v4 ? (u32)CS_ETMV4_EXC_CALL : (u32)CS_ETMV3_EXC_SVC))
		return CS_ETM_EXCEPTION_CALL;
	if (type < 32 && ((v4 ? async_v4 : async_v3) & BIT(type)))
		return CS_ETM_EXCEPTION_ASYNC;

	return CS_ETM_EXCEPTION_FAULT;
}
