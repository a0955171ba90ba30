// SPDX-License-Identifier: GPL-2.0
/*
 * An ETR's buffer, the copy from it to the AUX ring, and the streaming period.
 */

#include <kunit/device.h>
#include <kunit/test.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "coresight-priv.h"
#include "coresight-tmc.h"
#include "coresight-tmc-stream-period.h"

#define FRAME		16
#define RING_PAGES	4
#define RING_SIZE	(RING_PAGES * PAGE_SIZE)
#define BUF_SIZE	(2 * RING_SIZE)
#define UNTOUCHED	0xeeeeeeee

/* Each word of the capture buffer holds its own offset. */
struct copy_fixture {
	struct etr_buf buf;
	struct etr_perf_buffer ring;
	void *pages[RING_PAGES];
};

/* A page at a time, as with scatter-gather */
static ssize_t paged_get_data(struct etr_buf *buf, u64 offset, size_t len, char **data)
{
	*data = buf->private + offset;
	return min_t(size_t, len, PAGE_SIZE - offset_in_page(offset));
}

static const struct etr_buf_operations paged_ops = {
	.get_data = paged_get_data,
};

static int copy_init(struct kunit *test)
{
	struct copy_fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	u32 *words = kunit_kmalloc(test, BUF_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	KUNIT_ASSERT_NOT_NULL(test, words);
	for (int i = 0; i < BUF_SIZE / 4; i++)
		words[i] = 4 * i;
	for (int i = 0; i < RING_PAGES; i++) {
		f->pages[i] = kunit_kmalloc(test, PAGE_SIZE, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, f->pages[i]);
	}

	f->buf = (struct etr_buf) { .size = BUF_SIZE, .ops = &paged_ops, .private = words };
	f->ring = (struct etr_perf_buffer) { .nr_pages = RING_PAGES, .pages = f->pages };
	test->priv = f;
	return 0;
}

static void captured(struct kunit *test, unsigned long offset, unsigned long len)
{
	struct copy_fixture *f = test->priv;

	f->buf.offset = offset;
	f->buf.len = len;
	f->buf.full = len == BUF_SIZE;
}

static unsigned long copy(struct kunit *test, unsigned long head, unsigned long room)
{
	struct copy_fixture *f = test->priv;

	for (int i = 0; i < RING_PAGES; i++)
		memset32(f->pages[i], UNTOUCHED, PAGE_SIZE / 4);

	return tmc_etr_copy_trace(&f->ring, &f->buf, head, room);
}

/* From @head, the ring has @size bytes from @from in the buffer, and nothing else. */
static void expect_ring(struct kunit *test, unsigned long head, unsigned long from,
			unsigned long size, bool barrier)
{
	struct copy_fixture *f = test->priv;

	for (unsigned long i = 0; i < RING_SIZE; i += 4) {
		unsigned long at = (head + i) % RING_SIZE;
		u32 *word = f->pages[at / PAGE_SIZE] + at % PAGE_SIZE;
		u32 expected = i < size ? (from + i) % BUF_SIZE : UNTOUCHED;

		if (barrier && i < CORESIGHT_BARRIER_PKT_SIZE)
			expected = coresight_barrier_pkt[i / 4];
		if (*word != expected)
			KUNIT_FAIL_AND_ABORT(test, "%#x at head + %#lx, not %#x",
					     *word, i, expected);
	}
}

static void test_copy_all(struct kunit *test)
{
	captured(test, 0, PAGE_SIZE + FRAME);
	KUNIT_EXPECT_EQ(test, copy(test, FRAME, PAGE_SIZE + FRAME), PAGE_SIZE + FRAME);
	expect_ring(test, FRAME, 0, PAGE_SIZE + FRAME, false);
}

static void test_copy_round_the_ring(struct kunit *test)
{
	captured(test, 0, PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, RING_SIZE - FRAME, RING_SIZE), PAGE_SIZE);
	expect_ring(test, RING_SIZE - FRAME, 0, PAGE_SIZE, false);
}

/* The head counts every byte of the run, and is never reduced */
static void test_copy_head_past_the_size(struct kunit *test)
{
	captured(test, 0, PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, ULONG_MAX - FRAME + 1, 4 * FRAME), 4 * FRAME);
	expect_ring(test, RING_SIZE - FRAME, PAGE_SIZE - 4 * FRAME, 4 * FRAME, true);
}

static void test_copy_wrapped_buffer(struct kunit *test)
{
	struct copy_fixture *f = test->priv;
	unsigned long from = BUF_SIZE + PAGE_SIZE - RING_SIZE;
	u32 *words = f->buf.private;

	captured(test, PAGE_SIZE, BUF_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, 0, RING_SIZE), RING_SIZE);
	expect_ring(test, 0, from, RING_SIZE, true);

	/* The barrier is in the ring only */
	KUNIT_EXPECT_EQ(test, words[from / 4], from);
}

static void test_copy_wrapped_buffer_that_fits(struct kunit *test)
{
	struct copy_fixture *f = test->priv;

	captured(test, 0, PAGE_SIZE);
	f->buf.size = PAGE_SIZE;
	f->buf.full = true;
	KUNIT_EXPECT_EQ(test, copy(test, 0, RING_SIZE), PAGE_SIZE);
	expect_ring(test, 0, 0, PAGE_SIZE, true);
}

static void test_copy_short_of_room(struct kunit *test)
{
	captured(test, 0, 2 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, 0, 2 * PAGE_SIZE - FRAME), 2 * PAGE_SIZE - FRAME);
	expect_ring(test, 0, FRAME, 2 * PAGE_SIZE - FRAME, true);
}

static void test_copy_barrier_across_pages(struct kunit *test)
{
	captured(test, 0, 2 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, RING_SIZE - 8, PAGE_SIZE), PAGE_SIZE);
	expect_ring(test, RING_SIZE - 8, PAGE_SIZE, PAGE_SIZE, true);
}

/* Not even a barrier: the reader still owns those bytes */
static void test_copy_no_room(struct kunit *test)
{
	captured(test, FRAME, BUF_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, 0, 0), 0);
	expect_ring(test, 0, 0, 0, false);
}

/* Where the copy started is by now in the middle of the newest trace */
static void test_copy_snapshot_laps_the_ring(struct kunit *test)
{
	captured(test, 0, BUF_SIZE);
	KUNIT_EXPECT_EQ(test, copy(test, 0, ULONG_MAX), BUF_SIZE);
	expect_ring(test, 0, BUF_SIZE - RING_SIZE, RING_SIZE, false);
}

static unsigned long random_frames(struct rnd_state *rng, unsigned long below)
{
	return FRAME * (prandom_u32_state(rng) % (below / FRAME));
}

static void test_copy_anywhere(struct kunit *test)
{
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int i = 0; i < 100; i++) {
		unsigned long offset = random_frames(&rng, BUF_SIZE);
		unsigned long len = random_frames(&rng, RING_SIZE);
		unsigned long head = random_frames(&rng, SZ_1G);
		unsigned long room = random_frames(&rng, RING_SIZE);
		unsigned long size = min(len, room);

		captured(test, offset, len);
		KUNIT_ASSERT_EQ(test, copy(test, head, room), size);
		expect_ring(test, head, offset + len - size, size, size && size < len);
	}
}

static struct kunit_case copy_cases[] = {
	KUNIT_CASE(test_copy_all),
	KUNIT_CASE(test_copy_round_the_ring),
	KUNIT_CASE(test_copy_head_past_the_size),
	KUNIT_CASE(test_copy_wrapped_buffer),
	KUNIT_CASE(test_copy_wrapped_buffer_that_fits),
	KUNIT_CASE(test_copy_short_of_room),
	KUNIT_CASE(test_copy_barrier_across_pages),
	KUNIT_CASE(test_copy_no_room),
	KUNIT_CASE(test_copy_snapshot_laps_the_ring),
	KUNIT_CASE(test_copy_anywhere),
	{}
};

static struct kunit_suite copy_suite = {
	.name = "coresight_tmc_etr_copy",
	.init = copy_init,
	.test_cases = copy_cases,
};

/* The pace after @swaps periods at a steady @rate, in bytes a microsecond */
static u32 settle(u32 paced_us, u32 rate, int swaps)
{
	while (swaps--)
		paced_us = tmc_stream_pace(paced_us, paced_us, min(paced_us * rate, SZ_2M), SZ_2M);

	return paced_us;
}

static void test_pace_shortens_at_once(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, settle(4000, 512, 1), SZ_2M / 4 / 512);
}

/* A wrapped buffer hides the true rate, so it takes a few swaps */
static void test_pace_recovers_from_a_wrap(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, settle(8000, 4096, 1), 2000);
	KUNIT_EXPECT_EQ(test, settle(8000, 4096, 3), SZ_2M / 4 / 4096);
}

static void test_pace_lengthens_slowly(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, settle(800, 0, 1), 900);
	KUNIT_EXPECT_EQ(test, settle(800, 128, 50), SZ_2M / 4 / 128);
}

static void test_pace_is_bounded(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, settle(1000, SZ_64K, 10), ETM_STREAM_PERIOD_MIN_US);
	KUNIT_EXPECT_EQ(test, settle(ETM_STREAM_PERIOD_MIN_US, 0, 100),
			TMC_STREAM_MAX_ADAPTIVE_US);
}

static void test_period_allows_for_a_burst(struct kunit *test)
{
	u32 quiet = TMC_STREAM_MAX_ADAPTIVE_US;

	KUNIT_EXPECT_EQ(test, tmc_stream_period(quiet, SZ_2M, tmc_stream_load(1, 0)), 4096);
	KUNIT_EXPECT_EQ(test, tmc_stream_period(quiet, SZ_2M, tmc_stream_load(8, 0)), 512);
	KUNIT_EXPECT_EQ(test, tmc_stream_period(300, SZ_2M, tmc_stream_load(8, 0)), 300);
	KUNIT_EXPECT_EQ(test, tmc_stream_period(quiet, SZ_64K, tmc_stream_load(8, 0)),
			ETM_STREAM_PERIOD_MIN_US);
}

static void test_idle_cpus_share_an_allowance(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, tmc_stream_load(128, 128), tmc_stream_load(1, 1));
	KUNIT_EXPECT_GT(test, tmc_stream_load(128, 127), tmc_stream_load(1, 0));
	KUNIT_EXPECT_LT(test, tmc_stream_load(128, 127), tmc_stream_load(2, 0));
}

/* A period that is cut short for each CPU that wakes holds them all at their peak */
static void test_waking_cpus_fit(struct kunit *test)
{
	const unsigned int nr_cpus = 8;
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int i = 0; i < 100; i++) {
		u32 load = tmc_stream_load(nr_cpus, nr_cpus);
		u32 left_us = tmc_stream_period(TMC_STREAM_MAX_ADAPTIVE_US, SZ_2M, load);
		u32 used = 0;

		for (int idle = nr_cpus - 1; idle >= 0; idle--) {
			u32 run_us = prandom_u32_state(&rng) % (left_us / 2 + 1);
			u32 heavier = tmc_stream_load(nr_cpus, idle);

			used += run_us * load;
			left_us = tmc_stream_remainder(left_us - run_us, load, heavier);
			load = heavier;
		}
		KUNIT_EXPECT_LE(test, used + left_us * load, SZ_2M);
		KUNIT_EXPECT_GT(test, used + left_us * load, SZ_2M - SZ_64K);
	}
}

static struct kunit_case period_cases[] = {
	KUNIT_CASE(test_pace_shortens_at_once),
	KUNIT_CASE(test_pace_recovers_from_a_wrap),
	KUNIT_CASE(test_pace_lengthens_slowly),
	KUNIT_CASE(test_pace_is_bounded),
	KUNIT_CASE(test_period_allows_for_a_burst),
	KUNIT_CASE(test_idle_cpus_share_an_allowance),
	KUNIT_CASE(test_waking_cpus_fit),
	{}
};

static struct kunit_suite period_suite = {
	.name = "coresight_tmc_stream_period",
	.test_cases = period_cases,
};

static void test_unmappable_page_is_released(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, "coresight_tmc_kunit");
	struct device *child = kunit_kzalloc(test, sizeof(*child), GFP_KERNEL);
	struct page *page = alloc_page(GFP_KERNEL);
	struct tmc_sg_table *table = NULL;
	void *address;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_TRUE(test, child && page);
	address = page_address(page);
	child->parent = dev;

	/* The DMA API refuses such a device, and warns */
	dev->dma_mask = NULL;
	kunit_warning_suppress(test) {
		table = tmc_alloc_sg_table(child, NUMA_NO_NODE, 1, 1, &address);
	}

	KUNIT_EXPECT_EQ(test, PTR_ERR(table), -ENOMEM);
	KUNIT_EXPECT_EQ(test, page_ref_count(page), 1);
	__free_page(page);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(test_unmappable_page_is_released),
	{}
};

static struct kunit_suite table_suite = {
	.name = "coresight_tmc_sg_table",
	.test_cases = table_cases,
};

kunit_test_suites(&copy_suite, &period_suite, &table_suite);

MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_DESCRIPTION("Arm CoreSight TMC KUnit tests");
MODULE_LICENSE("GPL");
