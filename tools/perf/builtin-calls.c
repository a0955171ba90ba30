// SPDX-License-Identifier: GPL-2.0
/*
 * perf calls: the calls in an instruction trace, and how long each of them took.
 */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <subcmd/parse-options.h>

#include "builtin.h"
#include "util/auxtrace.h"
#include "util/calls.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/header.h"
#include "util/intlist.h"
#include "util/machine.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/time-utils.h"
#include "util/tool.h"
#include "util/util.h"

#define MAX_SLOWEST 100000

struct calls_command {
	struct perf_tool tool;
	struct calls_filter filter;
	struct calls_output *output;
	struct calls *calls;
	const char *output_name, *time;
	unsigned int limit;
	bool timeline, any_trace;
	unsigned long nr_gaps, nr_calls;
};

static struct calls_command *to_command(const struct perf_tool *tool)
{
	return container_of(tool, struct calls_command, tool);
}

/* An ID of -1 may be that of any thread. */
static bool is_chosen(int pid, int tid)
{
	return (!symbol_conf.pid_list || pid == -1 ||
		intlist__has_entry(symbol_conf.pid_list, pid)) &&
	       (!symbol_conf.tid_list || tid == -1 ||
		intlist__has_entry(symbol_conf.tid_list, tid));
}

static int process_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample, struct machine *machine)
{
	struct calls_command *command = to_command(tool);
	struct thread *thread;
	int err;

	/* Only a decoder's samples have flags. */
	if (!sample->flags)
		return 0;

	if (!(sample->evsel->core.attr.sample_type & PERF_SAMPLE_TIME)) {
		pr_err("The trace has no timestamps. Record with the term timestamp, or tsc for Intel PT.\n");
		return -ENODATA;
	}

	command->any_trace |= !!(sample->flags & PERF_IP_FLAG_TRACE_BEGIN);
	if (!is_chosen(sample->pid, sample->tid))
		return 0;

	thread = machine__findnew_thread(machine, sample->pid, sample->tid);
	err = thread ? calls__branch(command->calls, thread, sample) : -ENOMEM;
	thread__put(thread);
	return err;
}

static void mark(struct calls_command *command, int pid, int tid, u64 time, const char *text)
{
	const struct calls_filter *filter = &command->filter;

	if (command->output->mark && is_chosen(pid, tid) &&
	    !perf_time__ranges_skip_sample(filter->ranges, filter->nr_ranges, time))
		command->output->mark(command->output, pid, tid, time, text);
}

static int process_error(const struct perf_tool *tool, struct perf_session *session __maybe_unused,
			 union perf_event *event)
{
	const struct perf_record_auxtrace_error *error = &event->auxtrace_error;
	struct calls_command *command = to_command(tool);
	char text[sizeof(error->msg) + 8];

	command->nr_gaps += is_chosen(error->pid, error->tid);

	/* The first format has no time. */
	if (error->fmt) {
		scnprintf(text, sizeof(text), "Gap: %.*s", (int)sizeof(error->msg), error->msg);
		mark(command, error->pid, error->tid, error->time, text);
	}

	return 0;
}

static int process_aux(const struct perf_tool *tool, union perf_event *event,
		       struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	char text[64];

	if (perf_event__is_stall(event)) {
		scnprintf(text, sizeof(text), "Stall: waited %" PRIu64 " us for perf record",
			  (u64)(perf_event__stall_ns(event) / NSEC_PER_USEC));
		mark(to_command(tool), sample->pid, sample->tid, sample->time, text);
	}

	return 0;
}

static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->sample = process_sample;
	tool->aux = process_aux;
	tool->auxtrace_error = process_error;
	tool->mmap = perf_event__process_mmap;
	tool->mmap2 = perf_event__process_mmap2;
	tool->comm = perf_event__process_comm;
	tool->namespaces = perf_event__process_namespaces;
	tool->fork = perf_event__process_fork;
	tool->exit = perf_event__process_exit;
	tool->attr = perf_event__process_attr;
	tool->event_update = perf_event__process_event_update;
	tool->feature = perf_event__process_feature;
	tool->build_id = perf_event__process_build_id;
	tool->id_index = perf_event__process_id_index;
	tool->auxtrace_info = perf_event__process_auxtrace_info;
	tool->auxtrace = perf_event__process_auxtrace;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data = perf_event__process_tracing_data;
#endif
	tool->ordering_requires_timestamps = true;
}

static void stop(int signal __maybe_unused)
{
	session_done = 1;
}

static int write_calls(struct calls_command *command, struct perf_session *session, FILE *file)
{
	int err;

	command->output = command->timeline ? calls_timeline__new(file) :
					      calls_slowest__new(file, command->limit);
	if (!command->output)
		return -ENOMEM;

	command->calls = calls__new(&command->filter, command->output);
	if (!command->calls) {
		command->output->finish(command->output);
		return -ENOMEM;
	}

	signal(SIGINT, stop);
	err = perf_session__process_events(session);
	err = calls__finish(command->calls, &command->nr_calls) ?: err;
	if (err)
		return err;

	if (!command->any_trace) {
		pr_err("%s has no instruction trace that decodes. Record with an event such as cs_etm or intel_pt.\n",
		       session->data->path);
		return -ENODATA;
	}

	if (!command->nr_calls)
		pr_warning("No call in the trace matches the options.\n");
	if (command->nr_gaps)
		pr_warning("The trace has %lu gap(s), so calls may be missing or cut short.\n",
			   command->nr_gaps);
	return 0;
}

static bool is_input(const char *name, struct perf_data *data)
{
	struct stat output, input;

	return !stat(name, &output) && !fstat(perf_data__fd(data), &input) &&
	       output.st_dev == input.st_dev && output.st_ino == input.st_ino;
}

static int write_file(struct calls_command *command, struct perf_session *session)
{
	const char *name = command->output_name ?: command->timeline ? "calls.json" : "-";
	FILE *file;
	bool failed;
	int err;

	if (is_input(name, session->data)) {
		pr_err("Cannot write %s: it is the recording\n", name);
		return -EINVAL;
	}

	file = strcmp(name, "-") ? fopen(name, "w") : stdout;
	if (!file) {
		pr_err("Cannot write %s: %m\n", name);
		return -errno;
	}

	err = write_calls(command, session, file);

	failed = fflush(file) || ferror(file);
	if ((file != stdout && fclose(file)) || failed) {
		pr_err("Cannot write %s: %m\n", name);
		return -EIO;
	}

	if (!err && command->timeline && file != stdout)
		pr_info("Wrote %s, which Perfetto can open.\n", name);
	return err;
}

static int read_session(struct calls_command *command, struct perf_data *data)
{
	/* No range of time, so that a call that overlaps one has its whole duration */
	struct itrace_synth_opts synth = {
		.set = true,
		.branches = true,
		.calls = true,
		.returns = true,
		.errors = true,
		.thread_stack = true,
	};
	struct calls_filter *filter = &command->filter;
	struct perf_session *session;
	int err, room;

	init_tool(&command->tool);
	session = perf_session__new(data, &command->tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	session->itrace_synth_opts = &synth;
	err = symbol__init(perf_session__env(session));
	filter->functions = symbol_conf.sym_list;

	if (!err && command->time)
		err = perf_time__parse_for_ranges(command->time, session, &filter->ranges, &room,
						  &filter->nr_ranges);
	if (!err)
		err = write_file(command, session);

	free(filter->ranges);
	perf_session__delete(session);
	return err;
}

static int parse_duration(const struct option *option, const char *text, int unset __maybe_unused)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 }, { "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
	};
	u64 *duration = option->value;
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (unit != text && number >= 0 && number < 1e10 && !strcmp(unit, units[i].name)) {
			*duration = number * units[i].ns;
			return 0;
		}
	}

	pr_err("'%s' is not a duration: give a number with ns, us, ms or s.\n", text);
	return -1;
}

int cmd_calls(int argc, const char **argv)
{
	struct calls_command command = { .limit = 10 };
	struct perf_data data = { .mode = PERF_DATA_MODE_READ };
	const struct option options[] = {
		OPT_STRING('i', "input", &input_name, "file", "input file name"),
		OPT_STRING('o', "output", &command.output_name, "file",
			   "output file name, or - for standard output"),
		OPT_UINTEGER('n', "number", &command.limit, "how many of the slowest to list"),
		OPT_STRING('S', "symbols", &symbol_conf.sym_list_str, "symbol[,symbol...]",
			   "only calls of these, and in a timeline those within them"),
		OPT_CALLBACK('d', "min-duration", &command.filter.min_duration, "time",
			     "only calls that took at least so long, such as 10us", parse_duration),
		OPT_STRING(0, "time", &command.time, "start,stop",
			   "only calls that were under way at some time in this range"),
		OPT_STRING(0, "pid", &symbol_conf.pid_list_str, "pid[,pid...]",
			   "only these processes"),
		OPT_STRING(0, "tid", &symbol_conf.tid_list_str, "tid[,tid...]",
			   "only these threads"),
		OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file", "vmlinux pathname"),
		OPT_STRING(0, "kallsyms", &symbol_conf.kallsyms_name, "file", "kallsyms pathname"),
		OPT_CALLBACK(0, "symfs", NULL, "directory[,layout]", SYMFS_HELP,
			     symbol__config_symfs),
		OPT_BOOLEAN('f', "force", &symbol_conf.force, "don't complain, do it"),
		OPT_INCR('v', "verbose", &verbose, "be more verbose"),
		OPT_END()
	};
	const char * const usage[] = { "perf calls {slowest|timeline} [<options>]", NULL };

	argc = parse_options(argc, argv, options, usage, 0);
	command.timeline = argc && !strcmp(argv[0], "timeline");
	if (!argc || (!command.timeline && strcmp(argv[0], "slowest")))
		usage_with_options_msg(usage, options, "Choose slowest or timeline.");
	if (argc > 1)
		usage_with_options_msg(usage, options, "To choose a function, use -S %s.", argv[1]);

	if (!command.limit || command.limit > MAX_SLOWEST) {
		pr_err("--number must be from 1 to %d.\n", MAX_SLOWEST);
		return -EINVAL;
	}

	if (symbol__validate_sym_arguments())
		return -EINVAL;

	data.path = input_name ?: "perf.data";
	data.force = symbol_conf.force;
	return read_session(&command, &data);
}
