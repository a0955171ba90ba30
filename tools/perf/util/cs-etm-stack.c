// SPDX-License-Identifier: GPL-2.0
/*
 * Keep a thread's call stack from its branches.
 *
 * An exception pushes a marked frame with the address at which the program will
 * go on, whether or not the handler is traced. What comes next tells what the
 * kernel did in between:
 *
 *   the program resumes at           it was                      the stack
 *   a marked frame                   a return, or a sigreturn    unwinds past it
 *   the instruction before that      a restarted system call     the same
 *   the start of a function          a signal                    stays
 *   a function that is on the stack  a jump out of the handler   unwinds to it
 *   anywhere else                    not traced                  is dropped
 */
#include "cs-etm-stack.h"

#include <stdbool.h>

#include "addr_location.h"
#include "cs-etm-image.h"
#include "event.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "thread.h"
#include "thread-stack.h"

#define EXCEPTION_FLAGS	(PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_SYSCALLRET)
#define MAX_INSN_SIZE	4

struct stack {
	struct thread *thread;
	int cpu;
	size_t depth;
};

/* The addresses of a function, or none if there is no symbol */
struct function {
	u64 start, end;
};

static bool in_kernel(const struct stack *stack, u64 address)
{
	return address >= machine__kernel_start(maps__machine(thread__maps(stack->thread)));
}

static u64 frame(const struct stack *stack, size_t level, bool *marked)
{
	return thread_stack__frame(stack->thread, stack->cpu, level, marked);
}

static struct function find_function(const struct stack *stack, u64 address)
{
	struct function function = {};
	struct addr_location al;

	addr_location__init(&al);
	if (thread__find_symbol(stack->thread, cs_etm_cpumode(stack->thread, address), address,
				&al)) {
		function.start = address - (al.addr - al.sym->start);
		function.end = function.start + al.sym->end - al.sym->start;
	}
	addr_location__exit(&al);

	return function;
}

/* For longjmp() and the like, which land in a function that has called something */
static bool unwind_into(struct stack *stack, struct function function)
{
	bool marked;

	for (size_t level = stack->depth; function.end && level--;) {
		u64 address = frame(stack, level, &marked);

		/* A call that never returns may be the function's last instruction */
		if (address > function.start && address <= function.end - marked) {
			stack->depth = level;
			return true;
		}
	}

	return false;
}

static void jump(struct stack *stack, u64 from, u64 to)
{
	struct function function = find_function(stack, to);

	/* Neither a tail call, nor a jump within the function */
	if (to != function.start && (from < function.start || from >= function.end))
		unwind_into(stack, function);
}

/* Only an exception return goes past a marked frame, or a jump out of its handler. */
static void function_return(struct stack *stack, u64 from, u64 to)
{
	bool marked = false;

	for (size_t level = stack->depth; level-- && !marked;) {
		if (frame(stack, level, &marked) == to && !marked) {
			stack->depth = level;
			return;
		}
	}

	jump(stack, from, to);
}

static void leave_kernel(struct stack *stack)
{
	bool marked;

	while (stack->depth && in_kernel(stack, frame(stack, stack->depth - 1, &marked)))
		stack->depth--;
}

/* The kernel may fix up a fault by returning to some other address. */
static void return_within_kernel(struct stack *stack)
{
	bool marked;

	for (size_t level = stack->depth; level--;) {
		if (!in_kernel(stack, frame(stack, level, &marked)))
			return;
		if (marked) {
			stack->depth = level;
			return;
		}
	}
}

static void resume_in_user_space(struct stack *stack, u64 to)
{
	struct function function;
	bool marked;

	leave_kernel(stack);
	if (!stack->depth)
		return;

	/* An address filter has let it out of sight, and no more than that */
	frame(stack, stack->depth - 1, &marked);
	if (!marked)
		return;

	for (size_t level = stack->depth; level--;) {
		if (frame(stack, level, &marked) - to <= MAX_INSN_SIZE && marked) {
			stack->depth = level;
			return;
		}
	}

	function = find_function(stack, to);
	if (function.end && to != function.start && !unwind_into(stack, function))
		thread_stack__drop(stack->thread, stack->cpu);
}

/**
 * cs_etm_stack__branch() - Follow a branch, before its sample is delivered.
 * @from: 0 where the trace begins.
 * @to: 0 where it ends.
 * @return_address: For a call or an exception.
 */
void cs_etm_stack__branch(struct thread *thread, int cpu, u32 flags, u64 from, u64 to,
			  u64 return_address)
{
	struct stack stack = { thread, cpu, thread_stack__depth(thread, cpu) };
	bool exception = flags & EXCEPTION_FLAGS, marked;

	if (flags & PERF_IP_FLAG_CALL) {
		/* A call of code that is filtered out is not seen to return */
		if (exception || (to && to != return_address))
			thread_stack__push_frame(thread, cpu, return_address, exception);
		return;
	}

	if (!to && exception) {
		leave_kernel(&stack);
	} else if (!to) {
		if ((flags & PERF_IP_FLAG_RETURN) && stack.depth &&
		    frame(&stack, stack.depth - 1, &marked) && !marked)
			stack.depth--;
	} else if (exception || !from) {
		if (!in_kernel(&stack, to))
			resume_in_user_space(&stack, to);
		else if (exception)
			return_within_kernel(&stack);
	} else if (flags & PERF_IP_FLAG_RETURN) {
		function_return(&stack, from, to);
	} else {
		jump(&stack, from, to);
	}

	thread_stack__unwind(thread, cpu, stack.depth);
}

/* A forked process goes on with its parent's stack. Call while the parent is in fork(). */
void cs_etm_stack__inherit(struct thread *thread, struct thread *parent)
{
	struct stack stack = { parent, -1, thread_stack__depth(parent, -1) };
	bool marked = false;

	leave_kernel(&stack);
	if (stack.depth)
		frame(&stack, stack.depth - 1, &marked);
	if (!marked)
		return;

	for (size_t level = 0; level < stack.depth; level++) {
		u64 address = frame(&stack, level, &marked);

		thread_stack__push_frame(thread, -1, address, marked);
	}
}
