// SPDX-License-Identifier: GPL-2.0
/*
 * Name the cs_etm term that the kernel would refuse with a mere error code.
 */
#include "cs-etm-options.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include <linux/bits.h>
#include <linux/kernel.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "cs-etm-plan.h"

#define TRCIDR0_TRCBB		BIT(5)
#define TRCIDR5_NUMCNTR		GENMASK(30, 28)
/* The value that asks for no periodic timestamps, and so needs no counter */
#define TIMESTAMP_ON_EVENTS	15

static u64 term(struct evsel *evsel, const char *name)
{
	u64 value = 0;

	if (perf_pmu__has_format(evsel->pmu, name))
		evsel__get_config_val(evsel, name, &value);

	return value;
}

/* A register that cannot be read is given the benefit of the doubt. */
static struct cs_etm_cpus lacking(struct evsel *evsel, const struct cs_etm_plan *plan,
				  const char *id_register, unsigned long long mask)
{
	struct cs_etm_cpus cpus = {};
	int cpu;

	for_each_set_bit(cpu, plan->traced.bits, MAX_NR_CPUS) {
		unsigned long long value;
		char path[64];

		scnprintf(path, sizeof(path), "cpu%d/trcidr/%s", cpu, id_register);
		if (perf_pmu__scan_file(evsel->pmu, path, "%llx", &value) == 1 && !(value & mask))
			__set_bit(cpu, cpus.bits);
	}

	return cpus;
}

/* The other CPUs can still be traced. */
static int require(struct cs_etm_cpus cpus, const struct cs_etm_plan *plan, const char *feature)
{
	if (cs_etm_cpus__empty(&cpus))
		return 0;

	pr_err("cs_etm: The ETM of %s lacks %s\n", cs_etm_cpus__text(&cpus).text, feature);
	return bitmap_equal(cpus.bits, plan->traced.bits, MAX_NR_CPUS) ? -EOPNOTSUPP : 0;
}

/* "contextid" is another name for the register that the kernel's level uses. */
static bool kernel_is_at_el1(struct perf_pmu *pmu)
{
	char in_use[32], el1[32];

	return perf_pmu__scan_file(pmu, "format/contextid", "%31s", in_use) == 1 &&
	       perf_pmu__scan_file(pmu, "format/contextid1", "%31s", el1) == 1 &&
	       !strcmp(in_use, el1);
}

static bool configuration_exists(struct perf_pmu *pmu, u64 id)
{
	char pattern[PATH_MAX];
	bool exists = false;
	glob_t found;

	perf_pmu__pathname_scnprintf(pattern, sizeof(pattern), pmu->name, "events/*");
	if (glob(pattern, 0, NULL, &found))
		return false;

	for (size_t i = 0; i < found.gl_pathc && !exists; i++) {
		unsigned long long value;

		exists = perf_pmu__scan_file(pmu, strstr(found.gl_pathv[i], "events/"),
					     "configid=%llx", &value) == 1 && value == id;
	}

	globfree(&found);
	return exists;
}

int cs_etm_check_options(struct evsel *evsel, const struct cs_etm_plan *plan)
{
	u64 timestamp = term(evsel, "timestamp"), configid = term(evsel, "configid");
	int err = 0;

	if (configid && !configuration_exists(evsel->pmu, configid)) {
		pr_err("cs_etm: No configuration has configid=%#x. 'perf list cs_etm' shows those that are loaded.\n",
		       (u32)configid);
		return -ENXIO;
	}

	if (term(evsel, "contextid2") && kernel_is_at_el1(evsel->pmu)) {
		pr_err("cs_etm: contextid2 needs a kernel that runs at EL2. Use contextid.\n");
		return -EOPNOTSUPP;
	}

	if (term(evsel, "branch_broadcast"))
		err = require(lacking(evsel, plan, "trcidr0", TRCIDR0_TRCBB), plan,
			      "branch_broadcast");

	if (!err && timestamp && timestamp != TIMESTAMP_ON_EVENTS)
		err = require(lacking(evsel, plan, "trcidr5", TRCIDR5_NUMCNTR), plan,
			      "a counter for periodic timestamps. Use timestamp=15.");

	return err;
}
