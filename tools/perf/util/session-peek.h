/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SESSION_PEEK_H
#define __PERF_SESSION_PEEK_H

#include "session.h"

int perf_session__peek_all_events(struct perf_session *session, peek_events_cb_t cb, void *data);

#endif /* __PERF_SESSION_PEEK_H */
