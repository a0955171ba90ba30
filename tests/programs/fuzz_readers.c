// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for perf's CoreSight and SPE readers. An input is a perf.data,
 * whose programs are under the folder that FUZZ_SYMFS names. CoreSight trace is
 * decoded by perf's own decoder and by OpenCSD, which must agree.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/ubsan_interface.h>

#include "util/auxtrace.h"
#include "util/config.h"
#include "util/cs-etm-decoder/cs-etm-a64.h"
#include "util/cs-etm-gaps.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/header.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/tool.h"

#define MAX_RESULTS	65536
#define MAX_WINDOW	32
#define SHOWN_AROUND	4

/* libFuzzer has its own names for these. */
int fuzz_init(int *argc, char ***argv) asm("LLVMFuzzerInitialize");
int fuzz_one(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");
size_t fuzz_mutate(u8 *data, size_t size, size_t max_size, u32 seed) asm("LLVMFuzzerCustomMutator");
size_t default_mutate(u8 *data, size_t size, size_t max_size) asm("LLVMFuzzerMutate");

/* For the linker's --wrap */
typeof(cs_etm_a64__classify) __real_cs_etm_a64__classify, __wrap_cs_etm_a64__classify;

/* A sample, or an error record if it has a code */
struct result {
	unsigned long long ip, addr, time;
	u32 flags, tid, cpu, code;
};

struct reader {
	struct perf_tool tool;
	char config[32];
	bool is_coresight, lost_sync;
	size_t nr;
	struct result results[MAX_RESULTS];
};

/* The input's size picks one, so that a seed is a plain recording. test_fuzz.py counts them. */
static const char * const itrace_options[] = {
	"i300ibeM", "i100ie", "i500igleftma", "i700icre", "i1000ibe", "i1iqe", "i20usbe",
};

static struct reader native, opencsd;
static char input_path[32];
static int input_fd;
static bool too_new_for_opencsd;

/* perf leaves much for its exit to free. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:quarantine_size_mb=32:malloc_context_size=8";
}

const char *__ubsan_default_options(void)
{
	return "halt_on_error=1:print_stacktrace=1";
}

/* OpenCSD runs past the branches of FEAT_CMPBR, and much text reads as one. */
struct cs_etm_a64_insn __wrap_cs_etm_a64__classify(u32 opcode, bool waits_are_waypoints)
{
	too_new_for_opencsd |= (opcode & 0x7e000000) == 0x74000000;
	return __real_cs_etm_a64__classify(opcode, waits_are_waypoints);
}

static void require(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "Cannot %s\n", what);
		abort();
	}
}

static int new_file(char *path, size_t size)
{
	int fd = memfd_create("fuzz", 0);

	require(fd >= 0, "make a file");
	snprintf(path, size, "/proc/self/fd/%d", fd);
	return fd;
}

static void fill_file(int fd, const void *data, size_t size)
{
	require(!ftruncate(fd, size) && pwrite(fd, data, size, 0) == (ssize_t)size, "fill a file");
}

static int add_result(const struct perf_tool *tool, const struct result *result)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (!reader->lost_sync && reader->nr < MAX_RESULTS)
		reader->results[reader->nr++] = *result;

	/* The decoders need not find their way back at the same place */
	reader->lost_sync |= result->code == CS_ETM_GAP_UNDECODABLE;
	return 0;
}

static int on_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
		     struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	return add_result(tool, &(struct result){
		.ip = sample->ip, .addr = sample->addr, .time = sample->time,
		.flags = sample->flags, .tid = sample->tid, .cpu = sample->cpu,
	});
}

static int on_error(const struct perf_tool *tool, struct perf_session *session __maybe_unused,
		    union perf_event *event)
{
	const struct perf_record_auxtrace_error *error = &event->auxtrace_error;

	return add_result(tool, &(struct result){
		.ip = error->ip, .time = error->fmt ? error->time : 0,
		.tid = error->tid, .cpu = error->cpu, .code = error->code,
	});
}

static int on_info(const struct perf_tool *tool, struct perf_session *session,
		   union perf_event *event)
{
	struct reader *reader = container_of(tool, struct reader, tool);
	u32 type = event->auxtrace_info.type;

	if (type != PERF_AUXTRACE_CS_ETM && type != PERF_AUXTRACE_ARM_SPE)
		return -EINVAL;

	reader->is_coresight |= type == PERF_AUXTRACE_CS_ETM;
	return perf_event__process_auxtrace_info(tool, session, event);
}

/* As perf script does. A session may change its tool, so each gets a new one. */
static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->ordering_requires_timestamps = true;
	tool->no_warn = true;
	tool->sample = on_sample;
	tool->auxtrace_error = on_error;
	tool->auxtrace_info = on_info;
	tool->auxtrace = perf_event__process_auxtrace;
	tool->attr = perf_event__process_attr;
	tool->build_id = perf_event__process_build_id;
	tool->comm = perf_event__process_comm;
	tool->event_update = perf_event__process_event_update;
	tool->exit = perf_event__process_exit;
	tool->feature = perf_event__process_feature;
	tool->fork = perf_event__process_fork;
	tool->id_index = perf_event__process_id_index;
	tool->mmap = perf_event__process_mmap;
	tool->mmap2 = perf_event__process_mmap2;
	tool->namespaces = perf_event__process_namespaces;
}

static void read_input(struct reader *reader, const char *options)
{
	struct perf_data data = { .path = input_path, .mode = PERF_DATA_MODE_READ, .force = true };
	struct itrace_synth_opts opts = {};
	struct perf_session *session;

	reader->nr = 0;
	reader->is_coresight = false;
	reader->lost_sync = false;
	init_tool(&reader->tool);

	perf_config__exit();
	config_exclusive_filename = reader->config;
	require(!itrace_do_parse_synth_opts(&opts, options, 0), "parse the itrace options");

	session = perf_session__new(&data, &reader->tool);
	if (IS_ERR(session))
		return;

	session->itrace_synth_opts = &opts;
	require(!zstd_init(&session->zstd_data, 0), "set up zstd");
	perf_session__process_events(session);
	zstd_fini(&session->zstd_data);
	perf_session__delete(session);
}

static void show(const char *name, const struct reader *reader, size_t at)
{
	size_t end = min(reader->nr, at + SHOWN_AROUND);

	fprintf(stderr, "%s:\n", name);
	for (size_t i = at > SHOWN_AROUND ? at - SHOWN_AROUND : 0; i < end; i++) {
		const struct result *result = &reader->results[i];

		fprintf(stderr, "%c error %u cpu %d tid %d time %llu flags %#x %llx => %llx\n",
			i == at ? '>' : ' ', result->code, result->cpu, result->tid, result->time,
			result->flags, result->ip, result->addr);
	}
}

/* The error comes after the branch that ends the trace, if there is one. */
static bool gives_up_at(const struct reader *reader, size_t at)
{
	return reader->lost_sync && reader->nr - at <= 2;
}

static void compare(const char *options)
{
	size_t at = 0;

	while (at < native.nr && at < opencsd.nr &&
	       !memcmp(&native.results[at], &opencsd.results[at], sizeof(struct result)))
		at++;

	if (at == native.nr && at == opencsd.nr)
		return;

	/* OpenCSD accepts some trace that cannot be, such as an exception past a branch */
	if (gives_up_at(&native, at))
		return;

	fprintf(stderr, "The decoders differ at result %zu of --itrace=%s\n", at, options);
	show("auto", &native, at);
	show("opencsd", &opencsd, at);
	abort();
}

static void configure(struct reader *reader, const char *decoder)
{
	int fd = new_file(reader->config, sizeof(reader->config));

	/* With threads, coverage would depend on their timing */
	require(dprintf(fd, "[core]\ndecode-threads = 1\n[cs-etm]\ndecoder = %s\n", decoder) > 0,
		"write the configuration");
}

int fuzz_init(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	const char *symfs = getenv("FUZZ_SYMFS");

	page_size = sysconf(_SC_PAGE_SIZE);
	perf_debug_setup();
	quiet = true;
	perf_quiet_option();
	require(symfs && !symbol__config_symfs(NULL, symfs, 0) && !symbol__init(NULL),
		"look for programs in $FUZZ_SYMFS");

	input_fd = new_file(input_path, sizeof(input_path));
	configure(&native, "auto");
	configure(&opencsd, "opencsd");
	return 0;
}

/* A file is full of offsets and sizes, so few survive a mutation that moves their bytes. */
size_t fuzz_mutate(u8 *data, size_t size, size_t max_size, u32 seed)
{
	static const u8 zeroes[MAX_WINDOW];
	size_t window = 1 + rand_r(&seed) % MAX_WINDOW;
	int tries = 4;
	u8 *start;

	if (size < window || rand_r(&seed) % 16 == 0)
		return default_mutate(data, size, max_size);

	/* Zeroes are mostly padding */
	do {
		start = data + rand_r(&seed) % (size - window + 1);
	} while (--tries && !memcmp(start, zeroes, window));

	default_mutate(start, window, window);
	return size;
}

int fuzz_one(const u8 *data, size_t size)
{
	const char *options = itrace_options[size % ARRAY_SIZE(itrace_options)];

	fill_file(input_fd, data, size);
	too_new_for_opencsd = false;
	read_input(&native, options);
	if (native.is_coresight && !too_new_for_opencsd) {
		read_input(&opencsd, options);
		compare(options);
	}

	return 0;
}
