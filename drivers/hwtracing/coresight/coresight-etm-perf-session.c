// SPDX-License-Identifier: GPL-2.0
/*
 * Which perf events belong together
 *
 * A shared sink mixes the trace of all its sources, and hands the lot to
 * whichever event stops last. So only events that may see each other's trace
 * can use it at the same time. The perf core has no such notion. Here, a
 * session is the events that one thread opened, in one program, with one set
 * of rights.
 */

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/cred.h>
#include <linux/idr.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "coresight-etm-perf.h"

static DEFINE_MUTEX(etm_sessions_lock);
static LIST_HEAD(etm_sessions);
static DEFINE_IDA(etm_session_ids);

static u32 etm_current_user(void)
{
	/* Not an access check: nothing is refused, so nothing is audited */
	if (ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	    ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		return ETM_USER_PRIVILEGED;

	return from_kuid(&init_user_ns, current_euid()) + 1;
}

/* Get the session for an event that the current thread is opening */
struct etm_session *etm_session_get_current(void)
{
	u32 user = etm_current_user();
	struct etm_session *session;
	int id;

	guard(mutex)(&etm_sessions_lock);

	list_for_each_entry(session, &etm_sessions, node) {
		if (session->opener == task_pid(current) &&
		    session->exec_id == current->self_exec_id &&
		    session->user == user)
			return etm_session_get(session);
	}

	session = kzalloc_obj(*session, GFP_KERNEL_ACCOUNT);
	if (!session)
		return ERR_PTR(-ENOMEM);

	id = ida_alloc_range(&etm_session_ids, 1, INT_MAX - 1, GFP_KERNEL);
	if (id < 0) {
		kfree(session);
		return ERR_PTR(id);
	}

	refcount_set(&session->refs, 1);
	session->opener = get_pid(task_pid(current));
	session->exec_id = current->self_exec_id;
	session->user = user;
	session->id = id;
	list_add(&session->node, &etm_sessions);
	return session;
}

struct etm_session *etm_session_get(struct etm_session *session)
{
	refcount_inc(&session->refs);
	return session;
}

/* May sleep */
void etm_session_put(struct etm_session *session)
{
	if (!refcount_dec_and_mutex_lock(&session->refs, &etm_sessions_lock))
		return;

	list_del(&session->node);
	mutex_unlock(&etm_sessions_lock);

	ida_free(&etm_session_ids, session->id);
	put_pid(session->opener);
	kfree_rcu(session, rcu);
}
