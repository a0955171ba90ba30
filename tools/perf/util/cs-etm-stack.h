/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_STACK_H
#define __PERF_CS_ETM_STACK_H

#include <linux/types.h>

struct thread;

void cs_etm_stack__branch(struct thread *thread, int cpu, u32 flags, u64 from, u64 to,
			  u64 return_address);
void cs_etm_stack__inherit(struct thread *thread, struct thread *parent);

#endif /* __PERF_CS_ETM_STACK_H */
