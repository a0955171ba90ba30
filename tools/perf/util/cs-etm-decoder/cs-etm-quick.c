// SPDX-License-Identifier: GPL-2.0
/*
 * A decoder that reads no code, for --itrace=q and for a search for gaps. It has
 * just the addresses that are in the trace: the targets of indirect branches and
 * exceptions, and wherever trace starts or synchronizes.
 */
#include "cs-etm-quick.h"

#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/zalloc.h>

/* The address in an exception is not one that ran. */
struct quick {
	struct cs_etm_backend backend;
	struct cs_etm_parser parser;
	enum cs_etm_glance glance;
	bool after_sync, in_exception;
};

static void quick_decode(struct cs_etm_backend *backend, const u8 *bytes, size_t size)
{
	struct quick *quick = container_of(backend, struct quick, backend);
	struct cs_etm_client *client = backend->client;
	struct cs_etm_parser *parser = &quick->parser;

	parser->next = bytes;
	parser->end = bytes + size;

	while (parser->next < parser->end) {
		enum cs_etm_packet_kind kind = cs_etm_parser__next(parser);

		quick->after_sync |= kind == CS_ETM_PKT_SYNC;
		quick->in_exception |= kind == CS_ETM_PKT_EXCEPTION;

		if (kind == CS_ETM_PKT_CONTEXT || kind == CS_ETM_PKT_ADDRESS_CONTEXT)
			client->context(client, &parser->context);
		if (kind != CS_ETM_PKT_ADDRESS && kind != CS_ETM_PKT_ADDRESS_CONTEXT)
			continue;

		if (!quick->in_exception &&
		    (quick->glance == CS_ETM_GLANCE_ALL ||
		     (quick->glance == CS_ETM_GLANCE_SYNCS && quick->after_sync)))
			client->glimpse(client, parser->addresses[0]);

		quick->after_sync &= quick->in_exception;
		quick->in_exception = false;
	}
}

static void quick_reset(struct cs_etm_backend *backend)
{
	container_of(backend, struct quick, backend)->in_exception = false;
}

static void quick_free(struct cs_etm_backend *backend)
{
	free(container_of(backend, struct quick, backend));
}

/* For ETMv4 and ETE */
struct cs_etm_backend *cs_etm_quick__new(const struct cs_etm_unit *unit, enum cs_etm_glance glance)
{
	struct quick *quick = zalloc(sizeof(*quick));

	if (!quick)
		return NULL;

	quick->backend = (struct cs_etm_backend){
		.decode = quick_decode,
		.reset = quick_reset,
		.free = quick_free,
	};
	quick->glance = glance;
	cs_etm_parser__init(&quick->parser, unit, NULL, 0);
	return &quick->backend;
}
