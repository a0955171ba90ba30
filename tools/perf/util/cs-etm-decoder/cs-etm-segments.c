// SPDX-License-Identifier: GPL-2.0
/*
 * Trace must be decoded against the code that was mapped when it ran, so its
 * time has to be known before it is decoded. That takes only the packets:
 *
 *   On Addr E E TS1 E N E | TS2 E Exception | On Addr E TS3 N E | Context E TS4 ...
 *            at TS1             at TS2             at TS3             at TS4
 *
 * A timestamp dates what follows it. But any time may have passed before trace
 * is turned on or the context changes, so there the next one counts.
 */
#include "cs-etm-segments.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "cs-etm-unit.h"

#define IGNORE_PACKET	0x70
#define TYPICAL_SEGMENT	64

/**
 * struct cs_etm_scanner - The place in a run.
 * @timestamp: That of the last segment.
 * @ahead: The timestamp before @ahead_end, which has been searched for.
 * @entering: The next segment does not carry on from the last.
 */
struct cs_etm_scanner {
	struct cs_etm_segments *segments;
	struct cs_etm_parser parser;
	u64 timestamp, ahead;
	const u8 *ahead_end;
	bool entering;
};

/* The next timestamp in the run, or 0 */
static u64 look_ahead(struct cs_etm_scanner *scanner)
{
	struct cs_etm_parser parser = scanner->parser;

	if (parser.next < scanner->ahead_end)
		return scanner->ahead;

	scanner->ahead = 0;
	while (!scanner->ahead && parser.next < parser.end) {
		enum cs_etm_packet_kind kind = cs_etm_parser__next(&parser);

		if (kind == CS_ETM_PKT_TIMESTAMP && parser.next <= parser.end)
			scanner->ahead = parser.timestamp;
		else if (kind == CS_ETM_PKT_BAD || kind == CS_ETM_PKT_OVERFLOW)
			cs_etm_parser__find_sync(&parser);
	}

	scanner->ahead_end = parser.next;
	return scanner->ahead;
}

static bool same_context(const struct cs_etm_context *a, const struct cs_etm_context *b)
{
	return a->el == b->el && a->tid == b->tid && a->aarch64 == b->aarch64;
}

/* Up to 7 in a row, with no branch to mispredict. Their two top bits are set. */
static unsigned int count_atom_packets(const u8 *next)
{
	u64 bytes = get_unaligned_le64(next);

	return __builtin_ctzll((~(bytes & bytes << 1) & 0x8080808080808080ULL) | 1ULL << 63) / 8;
}

/* Step over atoms and plain addresses, which are nearly all of the trace. */
static void skip_common_packets(struct cs_etm_parser *parser, struct cs_etm_segment *segment)
{
	u64 newest = parser->addresses[0], older = parser->addresses[1];
	u64 oldest = parser->addresses[2];
	const u8 *next = parser->next;
	bool has_code = false;

	for (;;) {
		unsigned int nr_atom_packets = count_atom_packets(next);
		u64 address;
		u8 header;

		has_code |= nr_atom_packets;
		next += nr_atom_packets;
		header = *next;

		if (header == CS_ETM_SHORT_ADDRESS_HEADER && parser->end - next > 2)
			address = cs_etm_short_address(&next, newest);
		else if (cs_etm_is_long_address(header) && parser->end - next > 8 &&
			 parser->context.aarch64)
			address = cs_etm_long_address(&next, newest);
		else if (cs_etm_is_address_match(header))
			address = *next++ & 2 ? oldest : header & 1 ? older : newest;
		else if (header >= CS_ETM_FIRST_ATOM_HEADER)
			continue;
		else
			break;

		oldest = older;
		older = newest;
		newest = address;
	}

	segment->has_code |= has_code;
	parser->next = next;
	parser->addresses[0] = newest;
	parser->addresses[1] = older;
	parser->addresses[2] = oldest;
}

/* The address is a part of the exception's packet, unless that is cut short. */
static bool may_follow_exception(enum cs_etm_packet_kind kind)
{
	return kind == CS_ETM_PKT_ADDRESS || kind == CS_ETM_PKT_ADDRESS_CONTEXT ||
	       kind == CS_ETM_PKT_CONTEXT || kind == CS_ETM_PKT_OVERFLOW;
}

/*
 * Returns where the segment's bytes end, which is before any exception that lacks
 * its address. The parser is left at the next segment.
 */
static const u8 *scan(struct cs_etm_scanner *scanner, struct cs_etm_segment *segment)
{
	struct cs_etm_parser *parser = &scanner->parser;
	bool wants_entry = scanner->entering, wants_exit = false;
	const u8 *exception = NULL;

	scanner->entering = false;

	for (;;) {
		struct cs_etm_parser before;
		enum cs_etm_packet_kind kind;

		if (!wants_entry && !wants_exit)
			skip_common_packets(parser, segment);
		if (parser->next >= parser->end)
			break;

		before = *parser;
		kind = cs_etm_parser__next(parser);
		if (parser->next > parser->end) {
			segment->end = CS_ETM_END_TRACE_OFF;
			return wants_exit ? exception : before.next;
		}

		if (wants_exit && !may_follow_exception(kind))
			kind = CS_ETM_PKT_BAD;

		scanner->segments->has_special |= kind == CS_ETM_PKT_SPECIAL;
		if (kind == CS_ETM_PKT_CONTEXT || kind == CS_ETM_PKT_ADDRESS_CONTEXT)
			scanner->segments->has_aarch32 |= !parser->context.aarch64;

		switch (kind) {
		case CS_ETM_PKT_EXCEPTION:
			wants_exit = true;
			exception = before.next;
			fallthrough;
		case CS_ETM_PKT_ATOMS:
		case CS_ETM_PKT_SPECIAL:
			segment->has_code = true;
			break;
		case CS_ETM_PKT_TIMESTAMP:
			if (segment->timestamp && segment->has_code && parser->timestamp) {
				*parser = before;
				return before.next;
			}
			segment->timestamp = parser->timestamp ?: segment->timestamp;
			break;
		case CS_ETM_PKT_TRACE_ON:
			if (before.next == segment->bytes)
				break;
			segment->end = CS_ETM_END_TRACE_OFF;
			scanner->entering = true;
			*parser = before;
			return before.next;
		case CS_ETM_PKT_CONTEXT:
		case CS_ETM_PKT_ADDRESS_CONTEXT:
			if (!wants_exit && !same_context(&before.context, &parser->context)) {
				if (segment->has_code || !wants_entry) {
					scanner->entering = true;
					*parser = before;
					return before.next;
				}
				segment->context = parser->context;
			}
			if (kind == CS_ETM_PKT_CONTEXT)
				break;
			fallthrough;
		case CS_ETM_PKT_ADDRESS:
			if (wants_entry)
				segment->entry = parser->addresses[0];
			if (wants_exit)
				segment->exit = parser->addresses[0];
			wants_entry = false;
			wants_exit = false;
			break;
		case CS_ETM_PKT_OVERFLOW:
		case CS_ETM_PKT_BAD:
			segment->end = kind == CS_ETM_PKT_BAD ? CS_ETM_END_CORRUPT :
								CS_ETM_END_OVERFLOW;
			scanner->entering = true;
			if (wants_exit)
				parser->next = before.next;
			cs_etm_parser__find_sync(parser);
			return wants_exit ? exception : before.next;
		case CS_ETM_PKT_SYNC:
		case CS_ETM_PKT_TRACE_INFO:
		case CS_ETM_PKT_EXCEPTION_RETURN:
		case CS_ETM_PKT_CYCLES:
		case CS_ETM_PKT_OTHER:
		default:
			break;
		}
	}

	segment->end = CS_ETM_END_TRACE_OFF;
	return wants_exit ? exception : parser->end;
}

static void next_segment(struct cs_etm_scanner *scanner, struct cs_etm_segment *segment)
{
	struct cs_etm_parser *parser = &scanner->parser;

	*segment = (struct cs_etm_segment){
		.bytes = parser->next,
		.timestamp = scanner->entering ? 0 : scanner->timestamp,
		.context = parser->context,
	};

	if (parser->unit->protocol < CS_ETM_V4) {
		segment->size = parser->end - parser->next;
		segment->end = CS_ETM_END_TRACE_OFF;
		segment->has_code = true;
		parser->next = parser->end;
		return;
	}

	segment->size = scan(scanner, segment) - segment->bytes;

	/* With no code, it can only end the trace before it, and must not be late for that */
	if (!segment->timestamp && parser->unit->has_timestamps &&
	    (segment->has_code || !scanner->timestamp))
		segment->timestamp = look_ahead(scanner);

	scanner->timestamp = max(scanner->timestamp, segment->timestamp);
	segment->timestamp = scanner->timestamp;
}

/*
 * @segments starts empty, and the caller frees its array. A run from before ETMv4
 * is a single segment.
 */
int cs_etm_segments__cut(struct cs_etm_segments *segments, const struct cs_etm_unit *unit,
			 const u8 *bytes, size_t size)
{
	struct cs_etm_scanner scanner = {
		.segments = segments, .entering = true, .ahead_end = bytes,
	};
	struct cs_etm_parser *parser = &scanner.parser;
	size_t allocated = 0;

	cs_etm_parser__init(parser, unit, bytes, size);
	if (unit->protocol >= CS_ETM_V4)
		cs_etm_parser__find_sync(parser);
	for (; bytes < parser->next && !segments->skipped; bytes++)
		segments->skipped = *bytes && *bytes != IGNORE_PACKET;

	while (parser->next < parser->end) {
		if (segments->nr == allocated) {
			void *array;

			allocated += max(allocated, size / TYPICAL_SEGMENT + 1);
			array = reallocarray(segments->array, allocated, sizeof(*segments->array));
			if (!array)
				return -ENOMEM;
			segments->array = array;
		}

		next_segment(&scanner, &segments->array[segments->nr++]);
	}

	return 0;
}
