// SPDX-License-Identifier: GPL-2.0
/*
 * Turn a decoder's ranges and exceptions into branches. A branch's target is
 * known only from what comes next, so one is always pending. Here a call is
 * interrupted before its target has run, in a trace of user space:
 *
 *   from the decoder         branch
 *   range [A, B], a call
 *   interrupt, to resume at F    B -> F   call
 *   trace off                    F -> 0   interrupt, trace end
 *   range [F, ...]               0 -> F   trace begin
 *
 * So an exception starts at the instruction that has yet to run. Only a system
 * call starts at one that has, as other branches do.
 */
#include "cs-etm-flow.h"

#include <errno.h>

#include <linux/kernel.h>

#include "cs-etm-cache.h"
#include "cs-etm-image.h"
#include "cs-etm-stack.h"
#include "event.h"
#include "machine.h"
#include "session.h"
#include "thread.h"
#include "thread-stack.h"

#define EXCEPTION		(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL | PERF_IP_FLAG_INTERRUPT)
#define EXCEPTION_RETURN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN | PERF_IP_FLAG_INTERRUPT)
#define SYSCALL			(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL | PERF_IP_FLAG_SYSCALLRET)
#define SYSCALL_RETURN		(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN | \
				 PERF_IP_FLAG_SYSCALLRET)

static struct cs_etm_flow *to_flow(struct cs_etm_client *client)
{
	return container_of(client, struct cs_etm_flow, client);
}

static bool in_user_space(const struct cs_etm_task *task, u64 address)
{
	return cs_etm_cpumode(task->thread, address) == PERF_RECORD_MISC_USER;
}

static pid_t current_tid(const struct cs_etm_flow *flow)
{
	if (flow->fixed_tid != -1)
		return flow->fixed_tid;

	return flow->context.tid != -1 ? flow->context.tid : flow->other_tid;
}

static void prepare_stack(struct cs_etm_synth *synth, struct cs_etm_task *task, int cpu)
{
	if (!synth->keeps_calls && !synth->opts.last_branch)
		return;

	if (!task->has_stack || task->nr_gaps != synth->tasks.nr_gaps) {
		if (thread_stack__create(task->thread, cpu,
					 synth->opts.last_branch ? synth->opts.last_branch_sz : 0))
			synth->err = -ENOMEM;
		thread_stack__drop(task->thread, cpu);
		task->has_stack = true;
		task->nr_gaps = synth->tasks.nr_gaps;
	}
}

void cs_etm_flow__inherit_stack(struct cs_etm_synth *synth, struct cs_etm_task *child,
				struct cs_etm_task *parent)
{
	if (!synth->keeps_calls || !parent->has_stack || parent->nr_gaps != synth->tasks.nr_gaps)
		return;

	prepare_stack(synth, child, -1);
	cs_etm_stack__inherit(child->thread, parent->thread);
}

/* Call when the context may have changed, or a record may have told of its thread. */
void cs_etm_flow__find_task(struct cs_etm_flow *flow)
{
	struct machines *machines = &flow->synth->session->machines;
	struct machine *machine = &machines->host;
	struct cs_etm_task *task;

	/* Neither guests nor their user space can be told apart */
	if (flow->context.el == 1 && flow->synth->el1 == CS_ETM_EL1_GUEST)
		machine = machines__find_guest(machines, DEFAULT_GUEST_KERNEL_ID);

	task = machine ? cs_etm_tasks__find(&flow->synth->tasks, machine, current_tid(flow),
					    flow->place.cpu) : NULL;
	if (!task) {
		flow->synth->err = -ENOMEM;
		return;
	}

	if (task != flow->task)
		flow->reported = 0;
	flow->task = task;
}

/* Call before each segment, once its task is found. */
void cs_etm_flow__prepare(struct cs_etm_flow *flow)
{
	struct cs_etm_synth *synth = flow->synth;

	cs_etm_cache__use(synth, flow->task, flow->place.cpu, flow->waits_are_waypoints);
	flow->client.blocks = &flow->task->blocks;
	flow->client.budget = cs_etm_synth__budget(synth, &flow->place);
	flow->client.watches_reads = cs_etm_image__has_doubts(synth->image, flow->earliest);
}

static void take_branch(struct cs_etm_flow *flow, const struct cs_etm_branch *branch,
			bool may_unwind)
{
	struct cs_etm_synth *synth = flow->synth;
	const struct cs_etm_place *place = &flow->place;

	if (synth->keeps_calls && (may_unwind || (branch->flags & PERF_IP_FLAG_CALL)))
		cs_etm_stack__branch(place->task->thread, place->cpu, branch->flags, branch->from,
				     branch->to, flow->return_address);

	if (synth->opts.last_branch && branch->from && branch->to)
		thread_stack__add_branch(place->task->thread, place->cpu, branch->flags,
					 branch->from, branch->to);

	cs_etm_synth__branch(synth, place, branch);
}

/* The size of the SVC that ends at @address, or 0 if there is none */
static u8 svc_before(struct cs_etm_flow *flow, u64 address, enum cs_etm_insn_set insn_set)
{
	u8 size = insn_set == CS_ETM_T32 ? 2 : 4;
	u32 opcode = cs_etm_image__opcode(flow->synth->image, flow->task->thread, address - size);

	if (insn_set == CS_ETM_T32)
		return (opcode & 0xff00) == 0xdf00 ? size : 0;
	if (insn_set == CS_ETM_A32)
		return (opcode >> 24 & 0xf) == 0xf && opcode >> 28 != 0xf ? size : 0;

	return (opcode & 0xffe0001f) == 0xd4000001 ? size : 0;
}

void cs_etm_flow__end(struct cs_etm_flow *flow)
{
	const struct cs_etm_range *last = &flow->last;
	struct cs_etm_branch branch = flow->pending;

	if (!flow->tracing)
		return;

	cs_etm_synth__last_branches(flow->synth, &flow->place, last->end - last->last_size,
				    last->nr_insns ? last->last_size : 0);
	flow->client.budget = cs_etm_synth__budget(flow->synth, &flow->place);

	if (!branch.flags)
		branch = (struct cs_etm_branch){
			.from = last->end,
			.flags = PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_ASYNC,
		};

	branch.flags |= PERF_IP_FLAG_TRACE_END;
	take_branch(flow, &branch, flow->pending.flags);
	flow->pending.flags = 0;
	flow->tracing = false;
}

static void begin(struct cs_etm_flow *flow, u64 address)
{
	struct cs_etm_branch branch = {
		.to = address,
		.flags = PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_BEGIN,
	};

	flow->tracing = true;
	flow->counting = false;
	flow->last = (struct cs_etm_range){ .end = address };
	flow->place.task = flow->task;
	prepare_stack(flow->synth, flow->task, flow->place.cpu);
	take_branch(flow, &branch, true);
}

/*
 * A host that runs at EL2 leaves EL1 to its guests. A context in which nothing ran
 * does not count, since a decoder need not tell of it.
 */
static void note_level(struct cs_etm_flow *flow)
{
	if (flow->context.el == 2 && flow->synth->el1 == CS_ETM_EL1_HOST_SO_FAR)
		flow->synth->el1 = CS_ETM_EL1_GUEST;
}

/* The program has got to @address. */
static void arrive(struct cs_etm_flow *flow, u64 address, enum cs_etm_insn_set insn_set)
{
	struct cs_etm_branch *pending = &flow->pending;

	note_level(flow);
	if (pending->flags) {
		if (pending->flags == EXCEPTION_RETURN && svc_before(flow, address, insn_set))
			pending->flags = SYSCALL_RETURN;

		pending->to = address;
		take_branch(flow, pending, flow->last.indirect);
		pending->flags = 0;
		pending->to = 0;
		flow->last.end = address;
	}

	if (flow->tracing && address != flow->last.end)
		cs_etm_flow__end(flow);
	if (!flow->tracing)
		begin(flow, address);

	if (flow->place.task != flow->task) {
		flow->place.task = flow->task;
		prepare_stack(flow->synth, flow->task, flow->place.cpu);
	}
}

static void on_range(struct cs_etm_client *client, const struct cs_etm_range *range)
{
	struct cs_etm_flow *flow = to_flow(client);

	arrive(flow, range->nr_skipped ? range->entry : range->start, range->insn_set);
	cs_etm_synth__instructions(flow->synth, &flow->place, range);
	client->budget = cs_etm_synth__budget(flow->synth, &flow->place);

	flow->reported = 0;
	flow->last = *range;
	flow->last_time = flow->place.time;
	flow->uncounted += range->nr_skipped + range->nr_insns;
	flow->return_address = range->end;
	flow->pending = (struct cs_etm_branch){
		.from = range->end - range->last_size,
		.flags = range->branch,
		.size = range->last_size,
	};
}

static void on_exception(struct cs_etm_client *client, enum cs_etm_exception_kind kind, u64 resume)
{
	struct cs_etm_flow *flow = to_flow(client);
	enum cs_etm_insn_set insn_set = flow->last.insn_set;
	u8 size = 0;

	if (!flow->tracing && (flow->reported || !resume))
		return;

	/* Before ETMv4, a branch that is interrupted at once may have no target */
	if (!resume && flow->pending.flags)
		return cs_etm_flow__end(flow);

	resume = resume ?: flow->last.end;
	arrive(flow, resume, insn_set);

	if (kind == CS_ETM_EXCEPTION_CALL)
		size = svc_before(flow, resume, insn_set);

	flow->return_address = resume;
	flow->pending = (struct cs_etm_branch){
		.from = resume - size,
		.flags = size ? SYSCALL :
			 EXCEPTION | (kind == CS_ETM_EXCEPTION_ASYNC ? PERF_IP_FLAG_ASYNC : 0),
		.size = size,
	};
}

static void on_exception_return(struct cs_etm_client *client)
{
	struct cs_etm_flow *flow = to_flow(client);

	if (flow->pending.flags && flow->last.indirect &&
	    !(flow->pending.flags & PERF_IP_FLAG_CALL))
		flow->pending.flags = EXCEPTION_RETURN;
}

static void on_context(struct cs_etm_client *client, const struct cs_etm_context *context)
{
	struct cs_etm_flow *flow = to_flow(client);

	flow->context = *context;
	cs_etm_flow__find_task(flow);
	cs_etm_flow__prepare(flow);
}

static void on_cycles(struct cs_etm_client *client, u32 count)
{
	struct cs_etm_flow *flow = to_flow(client);
	struct cs_etm_tally tally = { flow->uncounted, count };
	struct cs_etm_place place = { flow->place.task, flow->place.cpu, flow->last_time };

	if (flow->tracing && flow->counting && count && flow->last.nr_insns)
		cs_etm_synth__cycles(flow->synth, &place, &flow->last, &tally);

	flow->counting = true;
	flow->uncounted = 0;
}

static void on_glimpse(struct cs_etm_client *client, u64 address)
{
	struct cs_etm_flow *flow = to_flow(client);

	note_level(flow);
	flow->reported = 0;
	flow->place.task = flow->task;
	cs_etm_synth__glimpse(flow->synth, &flow->place, address);
}

/* The kinds of branch that must come one by one */
static u32 wanted_branches(const struct cs_etm_synth *synth)
{
	u32 wanted = synth->keeps_calls ? PERF_IP_FLAG_CALL : 0;

	if (synth->opts.last_branch)
		return PERF_IP_FLAG_BRANCH;
	if (synth->opts.branches && !synth->summing)
		wanted |= synth->branch_filter ?: PERF_IP_FLAG_BRANCH;

	return wanted;
}

/* Report a doubt about the trace, which is decoded all the same. */
void cs_etm_flow__warn(struct cs_etm_flow *flow, enum cs_etm_gap_cause cause, u64 address)
{
	struct cs_etm_gap gap = {
		.cause = cause,
		.cpu = flow->place.cpu,
		.pid = thread__pid(flow->task->thread),
		.tid = current_tid(flow),
		.time = flow->place.time,
		.ip = address,
	};

	cs_etm_synth__error(flow->synth, &gap);
}

/* Trace is lost from here. Failures in a row make one error. */
void cs_etm_flow__fail(struct cs_etm_flow *flow, enum cs_etm_gap_cause cause, u64 address)
{
	bool user_stack_is_safe = address && !in_user_space(flow->task, address);

	if (!address && flow->tracing)
		address = flow->last.end;

	cs_etm_flow__end(flow);
	if (!user_stack_is_safe)
		flow->task->has_stack = false;

	/* Other threads may have had the CPU before the next sync */
	if (flow->fixed_tid == -1 &&
	    (cause == CS_ETM_GAP_OVERFLOW || cause == CS_ETM_GAP_UNDECODABLE))
		flow->synth->tasks.nr_gaps++;

	if (cause != flow->reported)
		cs_etm_flow__warn(flow, cause, address);
	flow->reported = cause;
}

static void on_broken(struct cs_etm_client *client, enum cs_etm_break why, u64 address)
{
	struct cs_etm_flow *flow = to_flow(client);

	switch (why) {
	case CS_ETM_BREAK_NO_CODE:
		note_level(flow);
		if (flow->pending.flags)
			arrive(flow, address, flow->last.insn_set);
		cs_etm_flow__fail(flow, flow->read_failure ?: CS_ETM_GAP_NO_IMAGE, address);
		break;
	case CS_ETM_BREAK_MISMATCH:
		cs_etm_flow__fail(flow, CS_ETM_GAP_UNDECODABLE, 0);
		break;
	case CS_ETM_BREAK_OVERFLOW:
		cs_etm_flow__fail(flow, CS_ETM_GAP_OVERFLOW, 0);
		break;
	case CS_ETM_BREAK_TRACE_OFF:
	default:
		cs_etm_flow__end(flow);
		break;
	}
}

static size_t on_read(struct cs_etm_client *client, u64 address, void *code, size_t size)
{
	struct cs_etm_flow *flow = to_flow(client);
	struct cs_etm_image *image = flow->synth->image;
	struct thread *thread = flow->task->thread;
	ssize_t len = cs_etm_image__read(image, thread, address, code, size);

	if (len < 0) {
		bool unknown = thread__pid(thread) == -1 && in_user_space(flow->task, address);

		flow->read_failure = unknown ? CS_ETM_GAP_UNKNOWN_TASK : -len;
		return 0;
	}

	if (cs_etm_image__take_doubt(image, thread, address, flow->earliest))
		cs_etm_flow__warn(flow, CS_ETM_GAP_CODE_IN_DOUBT, address);

	flow->read_failure = 0;
	return len;
}

void cs_etm_flow__init(struct cs_etm_flow *flow, struct cs_etm_synth *synth, int cpu,
		       pid_t fixed_tid)
{
	*flow = (struct cs_etm_flow){
		.client = {
			.read = on_read,
			.context = on_context,
			.range = on_range,
			.exception = on_exception,
			.exception_return = on_exception_return,
			.broken = on_broken,
			.glimpse = on_glimpse,
			.cycles = !synth->summing || synth->opts.cycles ? on_cycles : NULL,
			.wanted = wanted_branches(synth),
			.wants_indirect = synth->keeps_calls,
		},
		.synth = synth,
		.place.cpu = cpu,
		.context.tid = -1,
		.fixed_tid = fixed_tid,
		.other_tid = -1,
	};
}
