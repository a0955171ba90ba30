/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RECORD_CARRY_H
#define __PERF_RECORD_CARRY_H

#include "synthetic-events.h"

struct record_carry;

struct record_carry *record_carry__new(void);
void record_carry__delete(struct record_carry *carry);
void record_carry__notice(struct record_carry *carry, const union perf_event *event, int ring);
int record_carry__write(struct record_carry *carry, const struct perf_tool *tool,
			perf_event__handler_t process);

#endif /* __PERF_RECORD_CARRY_H */
