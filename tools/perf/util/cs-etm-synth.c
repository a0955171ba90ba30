// SPDX-License-Identifier: GPL-2.0
/*
 * The samples and errors that --itrace asks for.
 */
#include "cs-etm-synth.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "branch.h"
#include "callchain.h"
#include "cs-etm-decoder/cs-etm-backend.h"
#include "cs-etm-gaps.h"
#include "cs-etm-image.h"
#include "debug.h"
#include "evsel.h"
#include "machine.h"
#include "maps.h"
#include "session.h"
#include "symbol.h"
#include "synthetic-events.h"
#include "thread.h"
#include "thread-stack.h"
#include "time-utils.h"

static void warn_of_unsupported(const struct itrace_synth_opts *opts)
{
	/* The defaults ask for all kinds of sample, and --call-trace for two more */
	bool all = opts->transactions && opts->mem, call_trace = opts->calls && opts->errors;
	const struct {
		char letter;
		bool set;
	} options[] = {
		{ 'x', opts->transactions && !all },
		{ 'w', opts->ptwrites && !all && !call_trace },
		{ 'p', opts->pwr_events && !all && !call_trace },
		{ 'o', opts->other_events && !all }, { 'I', opts->intr_events && !all },
		{ 'f', opts->flc && !all }, { 'm', opts->llc && !all }, { 't', opts->tlb && !all },
		{ 'a', opts->remote_access && !all }, { 'M', opts->mem && !all },
		{ 'G', opts->add_callchain }, { 'L', opts->add_last_branch },
		{ 'A', opts->approx_ipc }, { 'd', opts->log },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i].set)
			pr_warning("CS ETM Trace: --itrace=%c is not supported, and has no effect\n",
				   options[i].letter);
	}
}

/* Leaves a period in nanoseconds or in instructions. One with no unit is the latter. */
static void settle_period(struct itrace_synth_opts *opts, bool timeless)
{
	bool in_time = opts->period_type == PERF_ITRACE_PERIOD_NANOSECS;

	if ((opts->instructions || opts->cycles) && opts->period && opts->period_has_unit) {
		if (in_time && !timeless)
			return;
		if (opts->period_type != PERF_ITRACE_PERIOD_INSTRUCTIONS)
			pr_warning("CS ETM Trace: A period in %s. Sampling every %llu instructions.\n",
				   in_time ? "time needs timestamps" : "ticks is not supported",
				   opts->period);
	}

	opts->period_type = PERF_ITRACE_PERIOD_INSTRUCTIONS;
	opts->period = opts->period ?: 1;
}

static void choose_options(struct cs_etm_synth *synth, bool timeless, bool has_cycles)
{
	const struct itrace_synth_opts *asked = synth->session->itrace_synth_opts;
	struct itrace_synth_opts *opts = &synth->opts;

	if (asked->set) {
		*opts = *asked;
	} else {
		itrace_synth_opts__set_default(opts, asked->default_no_sample);
		opts->thread_stack = asked->thread_stack;
		opts->may_sum = asked->may_sum;
		opts->ptime_range = asked->ptime_range;
		opts->range_num = asked->range_num;
	}

	/* Only if asked for by name, and not as one of all kinds of sample */
	opts->cycles &= !(opts->transactions && opts->mem);
	if (opts->cycles && (!has_cycles || opts->quick)) {
		pr_warning("CS ETM Trace: --itrace=y has no effect %s\n",
			   has_cycles ? "with q" :
					"without cycle counts: record with cs_etm/cycacc/");
		opts->cycles = false;
	}

	warn_of_unsupported(opts);
	settle_period(opts, timeless);

	if (opts->callchain && !symbol_conf.use_callchain) {
		opts->callchain = !callchain_register_param(&callchain_param);
		symbol_conf.use_callchain = opts->callchain;
	}

	synth->keeps_calls = opts->callchain || opts->thread_stack;
	synth->summing = opts->may_sum && !synth->keeps_calls && !opts->last_branch &&
			 !opts->initial_skip && !opts->range_num && !opts->quick;
	synth->branch_filter = (opts->calls ? PERF_IP_FLAG_CALL : 0) |
			       (opts->returns ? PERF_IP_FLAG_RETURN : 0);
	if (synth->branch_filter)
		synth->branch_filter |= PERF_IP_FLAG_TRACE_BEGIN | PERF_IP_FLAG_TRACE_END;
}

static int announce(struct cs_etm_synth *synth, struct cs_etm_event *event,
		    struct perf_event_attr *attr, u64 id)
{
	*event = (struct cs_etm_event){ id, attr->sample_type, attr->branch_sample_type };
	return perf_session__deliver_synth_attr_event(synth->session, attr, id);
}

static int announce_events(struct cs_etm_synth *synth, const struct evsel *evsel, bool timeless)
{
	const struct perf_event_attr *traced = &evsel->core.attr;
	const struct itrace_synth_opts *opts = &synth->opts;
	u64 id = auxtrace_synth_id_range_start((struct evsel *)evsel);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.sample_type = (traced->sample_type & PERF_SAMPLE_MASK) |
			       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
		.read_format = traced->read_format,
		.sample_id_all = traced->sample_id_all,
		.exclude_user = traced->exclude_user,
		.exclude_kernel = traced->exclude_kernel,
		.exclude_hv = traced->exclude_hv,
		.exclude_host = traced->exclude_host,
		.exclude_guest = traced->exclude_guest,
	};

	/* An injected sample needs even a rough time, to stay among the other records */
	if (timeless && !opts->inject)
		attr.sample_type &= ~(u64)PERF_SAMPLE_TIME;

	if (opts->branches) {
		struct perf_event_attr branches = attr;
		int err;

		branches.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		branches.sample_period = 1;
		branches.sample_type |= PERF_SAMPLE_ADDR;
		err = announce(synth, &synth->branches, &branches, id++);
		if (err)
			return err;
	}

	attr.sample_period = opts->period;
	if (opts->callchain)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (opts->last_branch) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		/* It is not used, but struct branch_stack has the field */
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
	}

	if (opts->instructions) {
		int err;

		attr.config = PERF_COUNT_HW_INSTRUCTIONS;
		err = announce(synth, &synth->instructions, &attr, id++);
		if (err)
			return err;
	}

	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	return opts->cycles ? announce(synth, &synth->cycles, &attr, id) : 0;
}

/* @synth starts as zeroes. @evsel is the event that was traced. */
int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct evsel *evsel, bool timeless, bool has_cycles)
{
	const struct itrace_synth_opts *opts = &synth->opts;

	synth->session = session;
	INIT_LIST_HEAD(&synth->cached_tasks);
	synth->has_time = evsel->core.attr.sample_type & PERF_SAMPLE_TIME;
	choose_options(synth, timeless, has_cycles);

	synth->image = cs_etm_image__new();
	synth->event = malloc(PERF_SAMPLE_MAX_SIZE);
	synth->last_branch = zalloc(sizeof(struct branch_stack) +
				    (opts->last_branch_sz + 1) * sizeof(struct branch_entry));
	/* One more entry says whether the chain starts in the kernel */
	synth->callchain = zalloc(sizeof(struct ip_callchain) +
				  (opts->callchain_sz + 1) * sizeof(u64));

	if (!synth->image || !synth->event || !synth->last_branch || !synth->callchain ||
	    cs_etm_tasks__init(&synth->tasks))
		return -ENOMEM;

	return announce_events(synth, evsel, timeless);
}

void cs_etm_synth__exit(struct cs_etm_synth *synth)
{
	cs_etm_tasks__exit(&synth->tasks);
	cs_etm_image__delete(synth->image);
	synth->image = NULL;
	zfree(&synth->event);
	zfree(&synth->last_branch);
	zfree(&synth->callchain);
}

static bool is_out_of_time(const struct cs_etm_synth *synth, u64 time)
{
	return synth->has_time && synth->opts.range_num &&
	       perf_time__ranges_skip_sample(synth->opts.ptime_range, synth->opts.range_num, time);
}

/* Returns false if the sample is not wanted after all. */
static bool start_sample(struct cs_etm_synth *synth, struct perf_sample *sample,
			 const struct cs_etm_place *place, u64 ip, u8 size)
{
	struct thread *thread = place->task->thread;

	if (synth->err)
		return false;

	if (synth->nr_skipped < synth->opts.initial_skip) {
		synth->nr_skipped++;
		return false;
	}

	if (is_out_of_time(synth, place->time))
		return false;

	perf_sample__init(sample, /*all=*/true);
	sample->ip = ip;
	sample->cpumode = cs_etm_cpumode(thread, ip);
	sample->pid = thread__pid(thread);
	sample->tid = thread__tid(thread);
	sample->cpu = place->cpu;
	sample->time = synth->has_time ? place->time : 0;
	sample->insn_len = size;
	if (size)
		put_unaligned_le32(cs_etm_image__opcode(synth->image, thread, ip), sample->insn);

	return true;
}

static void deliver(struct cs_etm_synth *synth, const struct cs_etm_event *kind,
		    struct perf_sample *sample)
{
	union perf_event *event = synth->event;

	sample->id = kind->id;
	sample->stream_id = kind->id;
	event->header = (struct perf_event_header){
		.type = PERF_RECORD_SAMPLE,
		.misc = sample->cpumode,
		.size = sizeof(event->header),
	};

	/* The limits on --itrace's sizes keep it below PERF_SAMPLE_MAX_SIZE */
	if (synth->opts.inject) {
		event->header.size = perf_event__sample_event_size(sample, kind->sample_type, 0,
								   kind->branch_sample_type);
		synth->err = perf_event__synthesize_sample(event, kind->sample_type, 0,
							   kind->branch_sample_type, sample);
	}

	synth->err = synth->err ?: perf_session__deliver_synth_event(synth->session, event, sample);
	if (synth->err)
		pr_err("CS ETM Trace: Failed to process a sample, error %d\n", synth->err);

	perf_sample__exit(sample);
}

/* For perf script -F ipc */
static void take_tally(struct perf_sample *sample, struct cs_etm_tally *tally)
{
	sample->insn_cnt = tally->nr_insns;
	sample->cyc_cnt = tally->nr_cycles;
	*tally = (struct cs_etm_tally){};
}

/* How many threads are running, by which perf report divides a sample's latency */
int cs_etm_synth__parallelism(const struct cs_etm_synth *synth)
{
	int running = synth->session->machines.host.parallelism;

	return synth->summing ? max(1, min(running, MAX_NR_CPUS)) : 1;
}

static void add_to_sums(struct cs_etm_synth *synth, const struct cs_etm_place *place, u64 ip,
			bool is_branch)
{
	struct cs_etm_sum_key key = { ip, place->cpu, cs_etm_synth__parallelism(synth), is_branch };
	struct cs_etm_task *task = place->task;

	if (list_empty(&task->cached))
		list_add_tail(&task->cached, &synth->cached_tasks);

	synth->err = synth->err ?: cs_etm_sums__add(&task->sums, &key, 1);
}

void cs_etm_synth__deliver_sums(struct cs_etm_synth *synth, struct cs_etm_task *task)
{
	struct machine *host = &synth->session->machines.host;
	int parallelism = host->parallelism;

	for (size_t i = 0; i < task->sums.nr_slots; i++) {
		const struct cs_etm_sum *sum = &task->sums.slots[i];
		struct cs_etm_place place = { .task = task, .cpu = sum->key.cpu };
		struct perf_sample sample;

		if (!sum->count || !start_sample(synth, &sample, &place, sum->key.ip, 0))
			continue;

		sample.nr_more = sum->count - 1;
		sample.period = sum->count * (sum->key.is_branch ? 1 : synth->opts.period);
		host->parallelism = sum->key.parallelism;
		deliver(synth, sum->key.is_branch ? &synth->branches : &synth->instructions,
			&sample);
	}

	host->parallelism = parallelism;
	cs_etm_sums__clear(&task->sums);
}

bool cs_etm_synth__wants_branch(const struct cs_etm_synth *synth, u32 flags)
{
	return synth->opts.branches && (!synth->branch_filter || (synth->branch_filter & flags));
}

void cs_etm_synth__branch(struct cs_etm_synth *synth, const struct cs_etm_place *place,
			  const struct cs_etm_branch *branch)
{
	struct perf_sample sample;

	if (!cs_etm_synth__wants_branch(synth, branch->flags))
		return;
	if (synth->summing)
		return add_to_sums(synth, place, branch->from, true);
	if (!start_sample(synth, &sample, place, branch->from, branch->size))
		return;

	sample.addr = branch->to;
	sample.flags = branch->flags;
	sample.period = 1;
	take_tally(&sample, &place->task->tallies.branches);

	/* In its branch mode, perf report wants a branch stack in every sample */
	if (synth->opts.last_branch) {
		*synth->last_branch = (struct branch_stack){ .nr = 1, .hw_idx = -1ULL };
		synth->last_branch->entries[0] =
			(struct branch_entry){ .from = branch->from, .to = branch->to };
		sample.branch_stack = synth->last_branch;
	}

	deliver(synth, &synth->branches, &sample);
}

static void add_stacks(struct cs_etm_synth *synth, const struct cs_etm_place *place,
		       struct perf_sample *sample)
{
	const struct itrace_synth_opts *opts = &synth->opts;
	struct thread *thread = place->task->thread;

	if (opts->last_branch) {
		synth->last_branch->hw_idx = 0;
		thread_stack__br_sample(thread, place->cpu, synth->last_branch,
					opts->last_branch_sz);
		sample->branch_stack = synth->last_branch;
	}

	if (opts->callchain) {
		struct machine *machine = maps__machine(thread__maps(thread));

		thread_stack__sample(thread, place->cpu, synth->callchain, opts->callchain_sz + 1,
				     sample->ip, machine__kernel_start(machine));
		sample->callchain = synth->callchain;
	}
}

/* Its period is all that the CPU has run since its last one. */
static void instruction_sample(struct cs_etm_synth *synth, const struct cs_etm_place *place,
			       u64 ip, u8 size, u32 flags)
{
	struct cs_etm_period *period = &synth->periods[place->cpu];
	u64 nr_insns = period->nr_insns;
	struct perf_sample sample;

	period->nr_insns = 0;
	if (synth->summing && synth->opts.period_type == PERF_ITRACE_PERIOD_INSTRUCTIONS)
		return add_to_sums(synth, place, ip, false);
	if (!start_sample(synth, &sample, place, ip, size))
		return;

	sample.period = nr_insns;
	sample.flags = flags;
	take_tally(&sample, &place->task->tallies.instructions);
	add_stacks(synth, place, &sample);
	deliver(synth, &synth->instructions, &sample);
}

static void add_tally(struct cs_etm_tally *total, const struct cs_etm_tally *more)
{
	total->nr_insns += more->nr_insns;
	total->nr_cycles += more->nr_cycles;
}

static bool cycles_are_due(struct cs_etm_synth *synth, const struct cs_etm_place *place)
{
	struct cs_etm_tallies *tallies = &place->task->tallies;
	u64 length = synth->opts.period;

	if (synth->opts.period_type == PERF_ITRACE_PERIOD_INSTRUCTIONS)
		return tallies->cycles.nr_insns >= length;
	if (place->time < tallies->due)
		return false;

	tallies->due = place->time - place->time % length + length;
	return true;
}

/*
 * A cycle count has come for @tally's instructions, which end with @last. A sample of
 * cycles can only be there, so its period is the first count after it is due.
 */
void cs_etm_synth__cycles(struct cs_etm_synth *synth, const struct cs_etm_place *place,
			  const struct cs_etm_range *last, const struct cs_etm_tally *tally)
{
	struct cs_etm_tallies *tallies = &place->task->tallies;
	struct perf_sample sample;

	add_tally(&tallies->branches, tally);
	add_tally(&tallies->instructions, tally);
	add_tally(&tallies->cycles, tally);
	if (!synth->opts.cycles || !cycles_are_due(synth, place))
		return;

	if (!start_sample(synth, &sample, place, last->end - last->last_size, last->last_size)) {
		tallies->cycles = (struct cs_etm_tally){};
		return;
	}

	sample.period = tallies->cycles.nr_cycles;
	take_tally(&sample, &tallies->cycles);
	add_stacks(synth, place, &sample);
	deliver(synth, &synth->cycles, &sample);
}

static u8 insn_size(struct cs_etm_synth *synth, const struct cs_etm_place *place,
		    const struct cs_etm_range *range, u64 ip)
{
	if (range->insn_set != CS_ETM_T32)
		return 4;

	/* The top five bits of the first halfword are 0b11101 or more in a long one */
	return (u16)cs_etm_image__opcode(synth->image, place->task->thread, ip) >> 11 >= 0x1d ?
	       4 : 2;
}

static u64 skip_insns(struct cs_etm_synth *synth, const struct cs_etm_place *place,
		      const struct cs_etm_range *range, u64 ip, u64 nr)
{
	if (range->insn_set != CS_ETM_T32)
		return ip + 4 * nr;

	while (nr--)
		ip += insn_size(synth, place, range, ip);
	return ip;
}

/* How many more instructions make the next sample */
static u64 insns_to_sample(struct cs_etm_synth *synth, const struct cs_etm_place *place)
{
	struct cs_etm_period *period = &synth->periods[place->cpu];
	u64 length = synth->opts.period;

	if (synth->opts.period_type == PERF_ITRACE_PERIOD_INSTRUCTIONS)
		return length - period->nr_insns;

	if (place->time < period->due)
		return ULLONG_MAX;

	period->due = place->time - place->time % length + length;
	return 1;
}

/* How many more instructions there can be before one of them needs a sample of its own */
u64 cs_etm_synth__budget(struct cs_etm_synth *synth, const struct cs_etm_place *place)
{
	const struct cs_etm_period *period = &synth->periods[place->cpu];

	if (!synth->opts.instructions)
		return ULLONG_MAX;
	if (synth->opts.period_type != PERF_ITRACE_PERIOD_INSTRUCTIONS)
		return place->time < period->due ? ULLONG_MAX : 1;

	/* The counts of the blocks say how often each instruction ran */
	if (synth->summing && synth->opts.period == 1)
		return ULLONG_MAX;

	return synth->opts.period - period->nr_insns;
}

void cs_etm_synth__instructions(struct cs_etm_synth *synth, const struct cs_etm_place *place,
				const struct cs_etm_range *range)
{
	struct cs_etm_period *period = &synth->periods[place->cpu];
	u64 ip = range->start, left = range->nr_insns;

	synth->quiet_since_error = false;
	if (!synth->opts.instructions)
		return;

	if (synth->opts.period != 1 || synth->opts.period_type != PERF_ITRACE_PERIOD_INSTRUCTIONS)
		period->nr_insns += range->nr_skipped;

	while (left && !synth->err) {
		u64 step = insns_to_sample(synth, place);
		u8 size;

		if (step > left)
			break;

		period->nr_insns += step;
		left -= step;
		ip = skip_insns(synth, place, range, ip, step - 1);
		size = insn_size(synth, place, range, ip);
		instruction_sample(synth, place, ip, size, left ? 0 : range->branch);
		ip += size;
	}

	period->nr_insns += left;
}

/* With --itrace=q: all that is known is that the program was at @ip. */
void cs_etm_synth__glimpse(struct cs_etm_synth *synth, const struct cs_etm_place *place, u64 ip)
{
	struct cs_etm_branch branch = { .to = ip, .flags = PERF_IP_FLAG_BRANCH };

	synth->quiet_since_error = false;
	cs_etm_synth__branch(synth, place, &branch);

	if (synth->opts.instructions &&
	    (synth->opts.period_type == PERF_ITRACE_PERIOD_INSTRUCTIONS ||
	     insns_to_sample(synth, place) == 1)) {
		synth->periods[place->cpu].nr_insns = 1;
		instruction_sample(synth, place, ip, 0, 0);
	}
}

/* The trace ends after the instruction at @ip. Give out the branches that no sample has. */
void cs_etm_synth__last_branches(struct cs_etm_synth *synth, const struct cs_etm_place *place,
				 u64 ip, u8 size)
{
	if (!synth->opts.last_branch)
		return;

	if (size && synth->periods[place->cpu].nr_insns)
		instruction_sample(synth, place, ip, size, 0);

	thread_stack__forget_branches(place->task->thread, place->cpu);
}

void cs_etm_synth__error(struct cs_etm_synth *synth, const struct cs_etm_gap *gap)
{
	struct cs_etm_gap shown = *gap;

	if (!synth->has_time)
		shown.time = 0;

	synth->quiet_since_error = true;
	if (!is_out_of_time(synth, gap->time))
		synth->err = synth->err ?: cs_etm_gap__report(&shown, synth->session, &synth->opts);
}
