/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_CHOICE_H
#define __PERF_CS_ETM_CHOICE_H

struct cs_etm_backend;
struct cs_etm_segments;
struct cs_etm_unit;
struct itrace_synth_opts;

/* The values of cs-etm.decoder */
enum cs_etm_decoder_choice {
	CS_ETM_DECODER_AUTO,
	CS_ETM_DECODER_NATIVE,
	CS_ETM_DECODER_OPENCSD,
};

/**
 * struct cs_etm_choice - How the user wants trace decoded.
 * @nr_threads: At least 1.
 * @last_obstacle: Why OpenCSD last stood in, so that a reason is not repeated.
 */
struct cs_etm_choice {
	enum cs_etm_decoder_choice decoder;
	unsigned int nr_threads;
	const char *last_obstacle;
};

int cs_etm_choice__read(struct cs_etm_choice *choice);
struct cs_etm_backend *cs_etm_choice__new_backend(struct cs_etm_choice *choice,
						  const struct itrace_synth_opts *opts,
						  const struct cs_etm_unit *unit,
						  const struct cs_etm_segments *segments);

#endif /* __PERF_CS_ETM_CHOICE_H */
