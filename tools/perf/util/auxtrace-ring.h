/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_AUXTRACE_RING_H
#define __PERF_AUXTRACE_RING_H

struct evlist;
struct record_opts;

void auxtrace_ring__enlarge_default(struct evlist *evlist, struct record_opts *opts);

#endif /* __PERF_AUXTRACE_RING_H */
