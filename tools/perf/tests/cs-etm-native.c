// SPDX-License-Identifier: GPL-2.0
/*
 * Feed a few packets and instructions to the native CoreSight decoder.
 */
#include <stdarg.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "debug.h"
#include "event.h"
#include "tests.h"

#ifdef HAVE_CSTRACE_SUPPORT
#include "cs-etm.h"
#include "cs-etm-decoder/cs-etm-blocks.h"
#include "cs-etm-decoder/cs-etm-frames.h"
#include "cs-etm-decoder/cs-etm-native.h"
#include "cs-etm-decoder/cs-etm-unit.h"

#define NOP		0xd503201f
#define RET		0xd65f03c0
#define WFI		0xd503207f
#define BL(offset)	(0x94000000 | (offset) / 4)
#define BNE(offset)	(0x54000001 | ((offset) / 4 & 0x7ffff) << 5)

/* A sync, a Trace Info, the context of EL0, and ADDRESS_10 */
#define START		"\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x81\x10\x95\x04"
#define ADDRESS_10	"\x95\x04"
#define ADDRESS_1C	"\x95\x07"
#define ADDRESS_24	"\x95\x09"
#define ADDRESS_100	"\x95\x40"
#define ATOM_N		"\xf6"
#define ATOM_E		"\xf7"
#define ATOMS_EEEE	"\xc0"
#define ATOMS_NE	"\xda"
#define IRQ		"\x06\x1c"
#define CYCLE_COUNT	"\x10"

#define LOOP		0x10
#define FUNCTION	0x20

static const u32 program[] = {
	[LOOP / 4] = NOP, BNE(-4), BL(8), BNE(-12),
	[FUNCTION / 4] = NOP, NOP, RET,
};

/* It writes down what it is told, with ranges as first-last and a > if they branch. */
struct listener {
	struct cs_etm_client client;
	struct cs_etm_blocks blocks;
	char story[256];
	size_t len;
};

static __printf(2, 3) void tell(struct cs_etm_client *client, const char *format, ...)
{
	struct listener *listener = container_of(client, struct listener, client);
	va_list args;

	va_start(args, format);
	listener->len += vscnprintf(listener->story + listener->len,
				    sizeof(listener->story) - listener->len, format, args);
	va_end(args);
}

static size_t read_code(struct cs_etm_client *client __maybe_unused, u64 address, void *code,
			size_t size)
{
	if (address >= sizeof(program) || size < sizeof(u32))
		return 0;

	put_unaligned_le32(program[address / 4], code);
	return sizeof(u32);
}

static void on_range(struct cs_etm_client *client, const struct cs_etm_range *range)
{
	if (range->nr_skipped)
		tell(client, "(%d) ", (int)range->nr_skipped);
	tell(client, "%x-%x%s ", (u32)range->start, (u32)range->end - range->last_size,
	     range->branch ? ">" : "");
}

static void on_context(struct cs_etm_client *client, const struct cs_etm_context *context)
{
	tell(client, "EL%d ", context->el);
}

static void on_exception(struct cs_etm_client *client, enum cs_etm_exception_kind kind, u64 resume)
{
	tell(client, "%s@%x ", kind == CS_ETM_EXCEPTION_ASYNC ? "irq" : "sync", (u32)resume);
}

static void on_broken(struct cs_etm_client *client, enum cs_etm_break why,
		      u64 address __maybe_unused)
{
	tell(client, why == CS_ETM_BREAK_NO_CODE ? "no-code " : "mismatch ");
}

static int decode(const char *packets, size_t size, u32 config, u64 budget, const char *expected)
{
	struct cs_etm_unit unit = { .protocol = CS_ETM_V4, .config = config };
	struct cs_etm_backend *backend = cs_etm_native__new(&unit);
	struct listener listener = {
		.client = {
			.read = read_code,
			.range = on_range,
			.context = on_context,
			.exception = on_exception,
			.broken = on_broken,
			.blocks = &listener.blocks,
			.budget = budget,
		},
	};
	u8 padded[64 + CS_ETM_RUN_PADDING] = {};

	TEST_ASSERT_VAL("no memory", backend);
	memcpy(padded, packets, size);
	backend->client = &listener.client;
	backend->decode(backend, padded, size);
	backend->free(backend);
	cs_etm_blocks__clear(&listener.blocks);

	pr_debug("expected: %s\ndecoded:  %s\n", expected, listener.story);
	return strcmp(listener.story, expected) ? TEST_FAIL : TEST_OK;
}

#define DECODE(config, budget, expected, packets) ({			\
	static const char bytes[] = packets;				\
									\
	decode(bytes, sizeof(bytes) - 1, config, budget, expected);	\
})

#define NATIVE_TEST(name) \
	static int test__##name(struct test_suite *test __maybe_unused, int subtest __maybe_unused)

NATIVE_TEST(instructions)
{
	static const struct {
		u32 opcode;
		struct cs_etm_a64_insn insn;
	} cases[] = {
		{ NOP, {} },
		{ WFI, {} },
		{ 0xd4000001, {} },						/* SVC */
		{ 0, { CS_ETM_WAYPOINT_INVALID, 0, 0 } },			/* UDF */
		{ 0xd5033fdf, { CS_ETM_WAYPOINT_BARRIER, 0, 0 } },		/* ISB */
		{ BL(64), { CS_ETM_WAYPOINT_DIRECT, PERF_IP_FLAG_CALL, 64 } },
		{ BNE(-8), { CS_ETM_WAYPOINT_DIRECT, PERF_IP_FLAG_CONDITIONAL, -8 } },
		/* TBZ, BLRAA and RETAA */
		{ 0x36040000, { CS_ETM_WAYPOINT_DIRECT, PERF_IP_FLAG_CONDITIONAL, -32768 } },
		{ 0xd73f0822, { CS_ETM_WAYPOINT_INDIRECT, PERF_IP_FLAG_CALL, 0 } },
		{ 0xd65f0bff, { CS_ETM_WAYPOINT_INDIRECT, PERF_IP_FLAG_RETURN, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cs_etm_a64_insn insn = cs_etm_a64__classify(cases[i].opcode, false);

		pr_debug("%#x\n", cases[i].opcode);
		TEST_ASSERT_VAL("wrong waypoint", insn.waypoint == cases[i].insn.waypoint);
		TEST_ASSERT_VAL("wrong flags",
				(insn.branch & ~PERF_IP_FLAG_BRANCH) == cases[i].insn.branch);
		TEST_ASSERT_EQUAL("wrong offset", insn.offset, cases[i].insn.offset);
	}

	TEST_ASSERT_VAL("WFI has no atom", cs_etm_a64__classify(WFI, true).waypoint);
	return TEST_OK;
}

NATIVE_TEST(addresses)
{
	static const u8 packets[32 + CS_ETM_RUN_PADDING] = {
		0x9d, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08,	/* 64 bits */
		0x95, 0x7f,						/* 9 bits */
		0x95, 0x80, 0xff,					/* 17 bits */
		0x92,							/* the third last */
	};
	static const u64 expected[] = {
		0x0807060504030404, 0x08070605040305fc, 0x080706050403fe00, 0x0807060504030404,
	};
	struct cs_etm_unit unit = { .protocol = CS_ETM_ETE };
	struct cs_etm_parser parser;

	cs_etm_parser__init(&parser, &unit, packets, 32);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		TEST_ASSERT_VAL("no address", cs_etm_parser__next(&parser) == CS_ETM_PKT_ADDRESS);
		TEST_ASSERT_VAL("wrong address", parser.addresses[0] == expected[i]);
	}

	return TEST_OK;
}

NATIVE_TEST(cycle_counts)
{
	static const u8 packets[32 + CS_ETM_RUN_PADDING] = {
		0x01, 0x09, 0x01, 0x80, 0x02,	/* a threshold of 256 */
		0x13,
		0x0d, 0xf9,
		0x0e, 0x81, 0x01,
		0x0f,				/* unknown */
	};
	static const u32 expected[] = { 256 + 3, 256 + 9, 256 + 129, 0 };
	struct cs_etm_unit unit = { .protocol = CS_ETM_V4, .idr0 = 0x20000080 };
	struct cs_etm_parser parser;

	cs_etm_parser__init(&parser, &unit, packets, 32);
	TEST_ASSERT_VAL("no trace info", cs_etm_parser__next(&parser) == CS_ETM_PKT_TRACE_INFO);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		TEST_ASSERT_VAL("no count", cs_etm_parser__next(&parser) == CS_ETM_PKT_CYCLES);
		TEST_ASSERT_VAL("wrong count", parser.cycles == expected[i]);
	}

	return TEST_OK;
}

NATIVE_TEST(blocks)
{
	struct cs_etm_client client = { .read = read_code };
	struct cs_etm_blocks blocks = {};
	struct cs_etm_block *function = cs_etm_blocks__add(&blocks, &client, FUNCTION);
	bool right = function && function->nr_insns == 3 && !blocks.has_holes;

	/* Enough to grow the table several times, and all without code */
	for (u64 address = 0x1000; address < 0x3000; address += 4)
		right = right && cs_etm_blocks__add(&blocks, &client, address);

	right = right && blocks.has_holes && cs_etm_blocks__find(&blocks, FUNCTION) == function &&
		cs_etm_blocks__find(&blocks, 0x2000) && !cs_etm_blocks__find(&blocks, LOOP);
	cs_etm_blocks__clear(&blocks);
	return right && !cs_etm_blocks__find(&blocks, FUNCTION) ? TEST_OK : TEST_FAIL;
}

NATIVE_TEST(atoms)
{
	return DECODE(0, 1, "EL0 10-14> 10-14 18-18> 20-28> 1c-1c> ",
		      START ATOM_E CYCLE_COUNT ATOMS_NE ATOM_E ADDRESS_1C ATOM_E);
}

NATIVE_TEST(return_stack)
{
	return DECODE(TRCCONFIGR_RS, 1, "EL0 10-14 18-18> 20-28> 1c-1c> ",
		      START ATOMS_NE ATOM_E ATOM_E);
}

NATIVE_TEST(exception)
{
	return DECODE(0, 1, "EL0 10-14 18-18> 20-20 irq@24 ", START ATOMS_NE IRQ ADDRESS_24);
}

NATIVE_TEST(skipping)
{
	return DECODE(0, 20, "EL0 (18) 10-14> (2) 10-14> ",
		      START ATOMS_EEEE ATOMS_EEEE ATOMS_EEEE);
}

/* A call that is not taken cannot be, and nothing counts from there to the next sync */
NATIVE_TEST(bad_trace)
{
	return DECODE(0, 1, "EL0 10-14 mismatch EL0 10-14> ",
		      START ATOM_N ATOM_N ATOM_E START ATOM_E) ?:
	       DECODE(0, 1, "EL0 no-code 10-14> ",
		      START ADDRESS_100 ATOM_E ATOM_E ADDRESS_10 ATOM_E);
}

static struct test_case tests__cs_etm_native[] = {
	TEST_CASE("Instructions that end a block", instructions),
	TEST_CASE("Compressed addresses", addresses),
	TEST_CASE("Cycle counts", cycle_counts),
	TEST_CASE("Cache of blocks", blocks),
	TEST_CASE("Atoms", atoms),
	TEST_CASE("Return stack", return_stack),
	TEST_CASE("Exception in a block", exception),
	TEST_CASE("Ranges that make no sample", skipping),
	TEST_CASE("Trace that does not fit the code", bad_trace),
	{ .name = NULL, }
};
#else
static int test__unsupported(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return TEST_SKIP;
}

static struct test_case tests__cs_etm_native[] = {
	TEST_CASE_REASON("Native decoder", unsupported, "not built with CORESIGHT=1"),
	{ .name = NULL, }
};
#endif

struct test_suite suite__cs_etm_native = {
	.desc = "Native ETMv4 and ETE decoder",
	.test_cases = tests__cs_etm_native,
};
