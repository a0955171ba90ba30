// SPDX-License-Identifier: GPL-2.0
/*
 * A decoder for A64 code in ETMv4 and ETE trace.
 *
 * Each atom says whether the branch at the end of a block was taken. Blocks are
 * linked to their successors on first use, so nearly every atom is one step along
 * a pointer, of which the client hears nothing:
 *
 *   atoms      E        N        E        E
 *   blocks   [  A  ]->[  B  ]->[  C  ]->[  D  ]-> ...
 *            '------ skipped -------'    told
 *
 * It is told of a block when a sample is due in it, when it takes a branch of a
 * kind that the client wants, and when anything but an atom is to be reported.
 * Those branches, and all that take any thought, are never linked. A packet that
 * meets one is started again on the careful path. If the client wants every
 * branch, they are linked all the same, and nothing taken is skipped.
 */
#include "cs-etm-native.h"

#include <stdlib.h>

#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "cs-etm.h"
#include "cs-etm-blocks.h"
#include "cs-etm-segments.h"
#include "cs-etm-unit.h"
#include "event.h"

#define TRCIDR2_WFXMODE		BIT(31)
#define TRCCONFIGR_INSTP0	GENMASK(2, 1)
#define TRCCONFIGR_COND		GENMASK(10, 8)

/* No trace unit's return stack is deeper */
#define RETURN_STACK_SIZE	16

enum sync_state {
	AWAITING_SYNC,
	AWAITING_INFO,
	AWAITING_CONTEXT,
	IN_SYNC,
};

/**
 * struct position - Where the program is, as far as the trace has said.
 * @address: Of the next block, if it is @known.
 * @in_branch: An indirect branch was taken, whose target is yet to come.
 * @from_stack: Unless an address comes, it is the top of @returns.
 * @fell_through: The last atom was an N, so @address cannot change.
 * @jumped: It has changed all the same.
 */
struct position {
	u64 address;
	bool known, in_branch, from_stack, fell_through, jumped;
	unsigned int top, depth;
	u64 returns[RETURN_STACK_SIZE];
};

/**
 * struct native - A decoder.
 * @owes_context: The client is told with the next atom or exception.
 * @in_exception: The next address is where an exception returns to.
 * @last: The last block that ran, if the client has yet to hear of it.
 * @last_atom: Its atom, which is among its counts for now.
 * @entry: Where the first block starts of which the client has not heard.
 * @passed: How many instructions have run from there.
 */
struct native {
	struct cs_etm_backend backend;
	struct cs_etm_parser parser;
	enum sync_state state;
	bool has_return_stack;
	bool owes_context, in_exception;
	struct position at;
	struct cs_etm_block *last;
	bool last_atom;
	u64 entry, passed;
};

/* By header: the atoms from bit 0 on, with 1 for E, and then a 1 that ends them */
static u32 atom_packets[0x100 - CS_ETM_FIRST_ATOM_HEADER];

static void set_atoms(u8 header, int nr, u32 atoms)
{
	atom_packets[header - CS_ETM_FIRST_ATOM_HEADER] = 1U << nr | atoms;
}

static void fill_atom_packets(void)
{
	static const u8 format_4[] = { 0xe, 0x0, 0xa, 0x5 }, format_5[] = { 0x00, 0x0a, 0x15 };

	/* Format 6: from 3 to 23 of E, and then one of either kind */
	for (int nr = 3; nr <= 23; nr++) {
		set_atoms(0xc0 + nr - 3, nr + 1, GENMASK(nr, 0));
		set_atoms(0xe0 + nr - 3, nr + 1, GENMASK(nr - 1, 0));
	}

	for (int i = 0; i < 8; i++) {
		set_atoms(0xf6 + i % 2, 1, i % 2);
		set_atoms(0xd8 + i % 4, 2, i % 4);
		set_atoms(0xf8 + i, 3, i);
		set_atoms(0xdc + i % 4, 4, format_4[i % 4]);
		set_atoms(0xd5 + i % 3, 5, format_5[i % 3]);
	}
	set_atoms(0xf5, 5, 0x1e);
}

/* Why this decoder cannot take the run, or NULL */
const char *cs_etm_native__obstacle(const struct cs_etm_unit *unit,
				    const struct cs_etm_segments *segments)
{
	if (unit->protocol < CS_ETM_V4)
		return "ETMv3 or PTM";
	if (unit->idr8)
		return "speculation";
	if (unit->config & (TRCCONFIGR_INSTP0 | TRCCONFIGR_COND))
		return "load, store or conditional instruction trace";
	if (segments->has_aarch32)
		return "AArch32 code";
	if (segments->has_special)
		return "Q, source address, transaction, reset or instrumentation packets";

	return NULL;
}

bool cs_etm_native__waits_are_waypoints(const struct cs_etm_unit *unit)
{
	return (unit->idr2 & TRCIDR2_WFXMODE) && cs_etm_unit__version(unit) >= 0x43;
}

static void tell_range(struct native *native, u64 start, u32 nr_insns,
		       const struct cs_etm_block *taken)
{
	struct cs_etm_range range = {
		.start = start,
		.end = start + (u64)nr_insns * CS_ETM_A64_SIZE,
		.nr_insns = nr_insns,
		.branch = taken ? taken->branch : 0,
		.indirect = taken && taken->waypoint == CS_ETM_WAYPOINT_INDIRECT,
		.last_size = CS_ETM_A64_SIZE,
		.insn_set = CS_ETM_A64,
		.nr_skipped = native->passed,
		.entry = native->entry,
	};

	native->passed = 0;
	if (nr_insns)
		native->backend.client->range(native->backend.client, &range);
}

/* Call before the client hears of anything else. */
static void catch_up(struct native *native)
{
	struct cs_etm_block *last = native->last;

	if (!last)
		return;

	native->last = NULL;
	native->passed -= last->nr_insns;
	last->counts[native->last_atom]--;
	tell_range(native, last->start, last->nr_insns, native->last_atom ? last : NULL);
}

static void lose_sync(struct native *native)
{
	catch_up(native);
	native->state = AWAITING_SYNC;
	native->at = (struct position){};
	native->owes_context = false;
	native->in_exception = false;
}

static void mismatch(struct native *native)
{
	lose_sync(native);
	native->backend.client->broken(native->backend.client, CS_ETM_BREAK_MISMATCH, 0);
}

static void no_code(struct native *native, u64 address)
{
	struct cs_etm_client *client = native->backend.client;
	u32 opcode;

	/* The block may be from the cache, and the client wants to know what is wrong */
	client->read(client, address, &opcode, sizeof(opcode));
	client->broken(client, CS_ETM_BREAK_NO_CODE, address);
}

/* Without memory there is no code, which is reported like any other that is missing. */
static struct cs_etm_block *get_block(struct native *native, u64 address)
{
	struct cs_etm_client *client = native->backend.client;

	return cs_etm_blocks__find(client->blocks, address) ?:
	       cs_etm_blocks__add(client->blocks, client, address);
}

static void set_address(struct position *at, u64 address)
{
	at->jumped = at->fell_through && (at->jumped || address != at->address);
	at->address = address;
	at->known = true;
	at->in_branch = false;
	at->from_stack = false;
}

/* Returns false if the target is to come from a stack that is empty. */
static bool pop_return(struct position *at)
{
	if (!at->from_stack)
		return true;
	if (!at->depth)
		return false;

	at->depth--;
	set_address(at, at->returns[--at->top % RETURN_STACK_SIZE]);
	return true;
}

/* Move @at past @block. Returns false if the atom does not fit it. */
static bool follow(const struct native *native, struct position *at,
		   const struct cs_etm_block *block, bool atom)
{
	u64 end = cs_etm_block__end(block);
	bool direct = block->waypoint == CS_ETM_WAYPOINT_DIRECT;

	if (block->waypoint == CS_ETM_WAYPOINT_INVALID || at->jumped)
		return false;

	/* Some trace units give an N for a branch to the next instruction */
	if (!atom && direct && !(block->branch & PERF_IP_FLAG_CONDITIONAL) &&
	    block->offset != CS_ETM_A64_SIZE)
		return false;

	at->fell_through = !atom;
	at->address = atom && direct ? end - CS_ETM_A64_SIZE + block->offset : end;

	if (atom && native->has_return_stack && (block->branch & PERF_IP_FLAG_CALL)) {
		at->returns[at->top++ % RETURN_STACK_SIZE] = end;
		at->depth += at->depth < RETURN_STACK_SIZE;
	}

	if (atom && block->waypoint == CS_ETM_WAYPOINT_INDIRECT) {
		at->known = false;
		at->in_branch = true;
		at->from_stack = native->has_return_stack;
	}

	return true;
}

static void lose_track(struct position *at, const struct cs_etm_block *block)
{
	at->address = block ? cs_etm_block__end(block) : at->address;
	at->known = false;
	at->fell_through = false;
	at->jumped = false;
}

static bool is_wanted(const struct native *native, const struct cs_etm_block *block)
{
	const struct cs_etm_client *client = native->backend.client;

	return (block->branch & client->wanted) ||
	       (block->waypoint == CS_ETM_WAYPOINT_INDIRECT && client->wants_indirect);
}

static bool wants_all(const struct native *native)
{
	return native->backend.client->wanted & PERF_IP_FLAG_BRANCH;
}

static __always_inline void count(struct cs_etm_blocks *blocks, struct cs_etm_block *block,
				  bool atom)
{
	block->counts[atom]++;
	if (unlikely(!block->listed)) {
		block->listed = true;
		block->counted = blocks->counted;
		blocks->counted = block;
	}
}

static __always_inline void pass(struct native *native, struct cs_etm_block *block, bool atom)
{
	struct cs_etm_client *client = native->backend.client;

	if (!native->passed)
		native->entry = block->start;
	native->passed += block->nr_insns;
	native->last = block;
	native->last_atom = atom;
	count(client->blocks, block, atom);

	if ((atom && is_wanted(native, block)) || native->passed >= client->budget)
		catch_up(native);
}

/* If this atom comes again, it need not come the careful way. */
static void link_block(struct native *native, struct cs_etm_block *block, bool atom)
{
	if (atom && is_wanted(native, block) && !wants_all(native))
		return;
	if (atom && native->has_return_stack && (block->branch & PERF_IP_FLAG_CALL))
		return;

	if (native->at.known)
		block->next[atom] = cs_etm_blocks__find(native->backend.client->blocks,
							native->at.address);
	else
		block->plain_indirect = !native->has_return_stack;
}

/* Returns false if the atoms do not fit the code. Unless @for_real, nothing else shows. */
static bool walk(struct native *native, struct position *at, u32 atoms, bool for_real)
{
	for (; atoms > 1; atoms >>= 1) {
		struct cs_etm_block *block;

		if (!pop_return(at))
			return false;
		if (!at->known || native->state != IN_SYNC)
			continue;

		block = get_block(native, at->address);
		if (block && block->waypoint) {
			if (!follow(native, at, block, atoms & 1))
				return false;
			if (for_real) {
				link_block(native, block, atoms & 1);
				pass(native, block, atoms & 1);
			}
			continue;
		}

		lose_track(at, block);
		if (for_real) {
			catch_up(native);
			if (block)
				tell_range(native, block->start, block->nr_insns, NULL);
			no_code(native, at->address);
		}
	}

	return true;
}

static void pay_context(struct native *native)
{
	if (!native->owes_context)
		return;

	catch_up(native);
	native->owes_context = false;
	native->state = IN_SYNC;
	native->backend.client->context(native->backend.client, &native->parser.context);
}

/* A packet that does not fit is dropped whole, since any of it may be wrong. */
static noinline void take_atoms_carefully(struct native *native, u32 atoms)
{
	struct position trial;

	if (native->state < AWAITING_CONTEXT)
		return;

	pay_context(native);

	/* A read may make the client report a doubt, which must be in its place */
	if (native->backend.client->watches_reads)
		catch_up(native);

	trial = native->at;
	if (atoms >> 2 && !walk(native, &trial, atoms, false))
		mismatch(native);
	else if (!walk(native, &native->at, atoms, true))
		mismatch(native);
}

/* The program ran on to @resume with no waypoint. Returns false if the code does not fit. */
static bool run_to_exception(struct native *native, u64 resume)
{
	struct position *at = &native->at;
	struct cs_etm_block *block;
	u64 end;

	if (!at->known || native->state != IN_SYNC || at->address >= resume)
		return true;

	block = get_block(native, at->address);
	end = block ? cs_etm_block__end(block) : at->address;

	if (resume <= end) {
		bool at_waypoint = resume == end && block->waypoint != CS_ETM_WAYPOINT_INVALID;

		tell_range(native, at->address, (resume - at->address) / CS_ETM_A64_SIZE,
			   at_waypoint ? block : NULL);
		at->address = resume;
		return true;
	}

	if (block && block->waypoint)
		return false;

	tell_range(native, at->address, block ? block->nr_insns : 0, NULL);
	lose_track(at, block);
	no_code(native, end);
	return true;
}

static void take_exception(struct native *native, u64 resume)
{
	struct cs_etm_client *client = native->backend.client;
	struct cs_etm_parser *parser = &native->parser;
	struct position *at = &native->at;

	native->in_exception = false;
	catch_up(native);
	if (!pop_return(at) || (at->in_branch && !parser->exception_at_target))
		return mismatch(native);

	pay_context(native);
	at->fell_through = false;
	if (parser->exception_at_target)
		set_address(at, resume);
	at->jumped = false;

	if (!run_to_exception(native, resume))
		return mismatch(native);

	client->exception(client, cs_etm_exception_kind(parser->unit, parser->exception), resume);
}

static noinline void take_packet(struct native *native, enum cs_etm_packet_kind kind)
{
	struct cs_etm_client *client = native->backend.client;
	struct position *at = &native->at;

	if (native->state < AWAITING_CONTEXT) {
		if (kind == CS_ETM_PKT_SYNC)
			native->state = AWAITING_INFO;
		else if (kind == CS_ETM_PKT_TRACE_INFO && native->state == AWAITING_INFO)
			native->state = AWAITING_CONTEXT;
		return;
	}

	if (kind == CS_ETM_PKT_CONTEXT || kind == CS_ETM_PKT_ADDRESS_CONTEXT)
		native->owes_context = true;

	if (kind == CS_ETM_PKT_ADDRESS || kind == CS_ETM_PKT_ADDRESS_CONTEXT) {
		if (native->in_exception)
			take_exception(native, native->parser.addresses[0]);
		else
			set_address(at, native->parser.addresses[0]);
	} else if (kind == CS_ETM_PKT_EXCEPTION) {
		native->in_exception = true;
	} else if (kind == CS_ETM_PKT_TRACE_INFO) {
		at->depth = 0;
	} else if (kind == CS_ETM_PKT_TRACE_ON || kind == CS_ETM_PKT_EXCEPTION_RETURN) {
		at->fell_through = false;
		at->jumped = false;
		if (kind == CS_ETM_PKT_TRACE_ON) {
			at->depth = 0;
			at->in_branch = false;
			catch_up(native);
			client->broken(client, CS_ETM_BREAK_TRACE_OFF, 0);
		}
	} else if (kind == CS_ETM_PKT_CYCLES && client->cycles) {
		catch_up(native);
		client->cycles(client, native->parser.cycles);
	} else if (kind == CS_ETM_PKT_BAD || kind == CS_ETM_PKT_SPECIAL) {
		mismatch(native);
	}
}

/* Take back the counts of the atoms that led from @block to the one at @left. */
static noinline void undo_counts(struct cs_etm_block *block, u64 atoms, u64 left)
{
	for (; atoms != left; atoms >>= 1) {
		block->counts[atoms & 1]--;
		block = block->next[atoms & 1];
	}
}

/* The end of each loop over atoms is mispredicted, so take a second packet if there is one. */
static __always_inline u64 read_two_packets(const u8 **next, const u8 *end)
{
	const u8 *first = *next;
	u64 has_second = (first[1] >= CS_ETM_FIRST_ATOM_HEADER) & (first + 1 < end);
	u64 atoms = atom_packets[first[0] - CS_ETM_FIRST_ATOM_HEADER];
	u64 more = atom_packets[first[1] % ARRAY_SIZE(atom_packets)];

	*next += 1 + has_second;
	/* The bit that ends the first gives way to the second's atoms */
	return atoms + (((more - 1) & -has_second) << (63 - __builtin_clzll(atoms)));
}

/*
 * Follow packets of atoms, and the address after each indirect branch, until one
 * takes more than that. The state is in local variables meanwhile. Returns the
 * atoms of the packet that stopped it, or 0 if that is of another kind and unread.
 */
static u32 follow_links(struct native *native, const u8 *end)
{
	struct cs_etm_blocks *blocks = native->backend.client->blocks;
	struct cs_etm_block *block = cs_etm_blocks__find(blocks, native->at.address);
	struct cs_etm_block *last = NULL;
	struct cs_etm_parser *parser = &native->parser;
	u64 budget = native->backend.client->budget, passed = native->passed;
	const u8 *next = parser->next;
	u32 stopped_by = 0;
	bool atom = false;

	if (!passed)
		native->entry = native->at.address;

	while (block && next < end && *next >= CS_ETM_FIRST_ATOM_HEADER) {
		const u8 *first = next;
		u64 atoms = read_two_packets(&next, end), left = atoms;
		struct cs_etm_block *at = block, *from;
		u64 total = passed, address;
		bool taken;

		do {
			from = at;
			taken = left & 1;
			total += from->nr_insns;
			at = from->next[taken];
			count(blocks, from, taken);
			left >>= 1;
		} while (left > 1 && at);

		if (unlikely(total >= budget ||
			     (!at && (left > 1 || !taken || !from->plain_indirect)))) {
			undo_counts(block, atoms, left);
			stopped_by = atom_packets[*first - CS_ETM_FIRST_ATOM_HEADER];
			next = first + 1;
			break;
		}

		passed = total;
		last = from;
		atom = taken;
		block = at;
		if (block)
			continue;

		if (next < end && *next == CS_ETM_SHORT_ADDRESS_HEADER) {
			address = cs_etm_short_address(&next, parser->addresses[0]);
		} else if (next < end && cs_etm_is_long_address(*next)) {
			address = cs_etm_long_address(&next, parser->addresses[0]);
		} else if (next < end && cs_etm_is_address_match(*next)) {
			address = parser->addresses[*next++ & 3];
		} else {
			native->at.address = cs_etm_block__end(last);
			native->at.known = false;
			native->at.in_branch = true;
			break;
		}

		cs_etm_parser__push_address(parser, address);
		native->at.address = address;
		block = cs_etm_blocks__find(blocks, address);
	}

	parser->next = next;
	if (last) {
		native->passed = passed;
		native->last = last;
		native->last_atom = atom;
		native->at.fell_through = !atom;
		if (block)
			native->at.address = block->start;
	}

	return stopped_by;
}

/* Take a packet for a client that wants every branch. Returns false if a link is missing. */
static bool tell_links(struct native *native, u8 header)
{
	u32 atoms = atom_packets[header - CS_ETM_FIRST_ATOM_HEADER];
	struct position *at = &native->at;
	struct cs_etm_blocks *blocks = native->backend.client->blocks;
	struct cs_etm_block *block = cs_etm_blocks__find(blocks, at->address), *last = block;
	u32 left = atoms;

	for (; last && left > 3; left >>= 1)
		last = last->next[left & 1];
	if (!last || !(last->next[left & 1] || ((left & 1) && last->plain_indirect)))
		return false;

	for (; atoms > 1; atoms >>= 1) {
		pass(native, block, atoms & 1);
		block = block->next[atoms & 1];
	}

	at->address = block ? block->start : cs_etm_block__end(last);
	at->known = block;
	at->in_branch = !block;
	at->fell_through = !(left & 1);
	return true;
}

static void native_decode(struct cs_etm_backend *backend, const u8 *bytes, size_t size)
{
	struct native *native = container_of(backend, struct native, backend);
	struct cs_etm_parser *parser = &native->parser;
	const struct position *at = &native->at;

	parser->next = bytes;
	parser->end = bytes + size;

	while (parser->next < parser->end) {
		u8 header = *parser->next;
		u32 atoms = 0;

		if (header < CS_ETM_FIRST_ATOM_HEADER) {
			take_packet(native, cs_etm_parser__next(parser));
			continue;
		}

		if (native->in_exception) {
			mismatch(native);
			continue;
		}

		if (native->state == IN_SYNC && !native->owes_context && at->known && !at->jumped) {
			const u8 *before = parser->next;

			if (!wants_all(native))
				atoms = follow_links(native, parser->end);
			else if (tell_links(native, header))
				parser->next++;
			if (!atoms && parser->next != before)
				continue;
		}

		take_atoms_carefully(native, atoms ?:
				     atom_packets[*parser->next++ - CS_ETM_FIRST_ATOM_HEADER]);
	}

	/* No pointer to a block is kept, so the client may empty its cache between calls */
	catch_up(native);
}

static void native_reset(struct cs_etm_backend *backend)
{
	lose_sync(container_of(backend, struct native, backend));
}

static void native_free(struct cs_etm_backend *backend)
{
	free(container_of(backend, struct native, backend));
}

struct cs_etm_backend *cs_etm_native__new(const struct cs_etm_unit *unit)
{
	struct native *native = zalloc(sizeof(*native));

	if (!native)
		return NULL;

	if (!atom_packets[0])
		fill_atom_packets();

	native->backend = (struct cs_etm_backend){
		.decode = native_decode,
		.reset = native_reset,
		.free = native_free,
	};
	native->has_return_stack = unit->config & TRCCONFIGR_RS;
	cs_etm_parser__init(&native->parser, unit, NULL, 0);
	return &native->backend;
}
