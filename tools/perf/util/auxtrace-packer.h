/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_AUXTRACE_PACKER_H
#define __PERF_AUXTRACE_PACKER_H

#include <stdbool.h>
#include <stddef.h>

struct auxtrace_packer;
union perf_event;

/* Writes a PERF_RECORD_AUXTRACE and its trace. Called on the caller's thread, in order. */
typedef int (*auxtrace_packer_write_t)(void *context, union perf_event *event, void *data);

struct auxtrace_packer *auxtrace_packer__new(int level, auxtrace_packer_write_t write,
					     void *context);
void auxtrace_packer__delete(struct auxtrace_packer *packer);
int auxtrace_packer__fd(const struct auxtrace_packer *packer);
int auxtrace_packer__add(struct auxtrace_packer *packer, const union perf_event *event,
			 const void *data1, size_t len1, const void *data2, size_t len2);
int auxtrace_packer__write(struct auxtrace_packer *packer, bool all);
bool auxtrace_packer__end_round(struct auxtrace_packer *packer);

#endif /* __PERF_AUXTRACE_PACKER_H */
