// SPDX-License-Identifier: GPL-2.0
/*
 * One user at a time on a replicator
 *
 * A replicator sends all that it gets to every output that is enabled. Two
 * paths that part there fill each other's sinks, so they must not be enabled
 * for different users at once. This runs from the scheduler, and takes no lock.
 */

#include <kunit/visibility.h>
#include <linux/atomic.h>
#include <linux/coresight.h>
#include <linux/wordpart.h>

#include "coresight-priv.h"

static bool coresight_is_replicator(struct coresight_device *csdev)
{
	return csdev->type == CORESIGHT_DEV_TYPE_LINK &&
	       csdev->subtype.link_subtype == CORESIGHT_DEV_SUBTYPE_LINK_SPLIT;
}

static bool coresight_replicator_get(struct coresight_device *csdev, u32 user)
{
	s64 old = atomic64_read(&csdev->split_users);
	u32 nr_paths;

	do {
		nr_paths = lower_32_bits(old);
		if (nr_paths && upper_32_bits(old) != user)
			return false;
	} while (!atomic64_try_cmpxchg(&csdev->split_users, &old,
				       (u64)user << 32 | (nr_paths + 1)));

	return true;
}

static void coresight_put_replicators_until(struct coresight_path *path,
					    struct coresight_node *end)
{
	struct coresight_node *nd;

	list_for_each_entry(nd, &path->path_list, link) {
		if (nd == end)
			break;

		/* Ordered after the output has been disabled */
		if (coresight_is_replicator(nd->csdev))
			atomic64_dec_return_release(&nd->csdev->split_users);
	}
}

/* Call before enabling @path. Returns -EBUSY if another user's path crosses it. */
int coresight_path_get_replicators(struct coresight_path *path)
{
	struct coresight_node *nd;

	list_for_each_entry(nd, &path->path_list, link) {
		if (coresight_is_replicator(nd->csdev) &&
		    !coresight_replicator_get(nd->csdev, path->user)) {
			coresight_put_replicators_until(path, nd);
			return -EBUSY;
		}
	}

	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(coresight_path_get_replicators);

/* Call once @path is disabled. */
void coresight_path_put_replicators(struct coresight_path *path)
{
	coresight_put_replicators_until(path, NULL);
}
EXPORT_SYMBOL_IF_KUNIT(coresight_path_put_replicators);
