// SPDX-License-Identifier: GPL-2.0
/*
 * The OpenCSD library as a decoder, and as the packet lister of --dump-raw-trace.
 */
#include "cs-etm-opencsd.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <opencsd/c_api/opencsd_c_api.h>

#include "color.h"
#include "cs-etm.h"
#include "cs-etm-unit.h"
#include "debug.h"
#include "event.h"

#define TRCIDR1_MINOR_VERSION	GENMASK(7, 4)
/* A tree that has one source takes any ID */
#define SOLE_TRACE_ID		0x10
/* It counts bytes in 32 bits */
#define MAX_BLOCK		BIT(30)

/* Older versions cannot tell that the code is not what ran */
#ifdef OCSD_OPFLG_N_UNCOND_DIR_BR_CHK
#define CONSISTENCY_CHECKS	(OCSD_OPFLG_N_UNCOND_DIR_BR_CHK | OCSD_OPFLG_CHK_RANGE_CONTINUE | \
				 ETM4_OPFLG_PKTDEC_AA64_OPCODE_CHK)
#else
#define CONSISTENCY_CHECKS	0
#endif

struct opencsd {
	struct cs_etm_backend backend;
	const struct cs_etm_unit *unit;
	dcd_tree_handle_t tree;
	pid_t tid;
};

static const char *protocol_name(const struct cs_etm_unit *unit)
{
	static const char * const names[] = {
		[CS_ETM_V3]	= OCSD_BUILTIN_DCD_ETMV3,
		[CS_ETM_PTM]	= OCSD_BUILTIN_DCD_PTM,
		[CS_ETM_V4]	= OCSD_BUILTIN_DCD_ETMV4I,
		[CS_ETM_ETE]	= OCSD_BUILTIN_DCD_ETE,
	};

	return names[unit->protocol];
}

/* @id is replaced by the handle of the source in @tree. */
static int add_source(dcd_tree_handle_t tree, const struct cs_etm_unit *unit, int flags, u8 *id)
{
	/* The profile is left out: to OpenCSD, all but M are alike */
	ocsd_etmv3_cfg v3 = {
		.reg_ctrl = unit->config, .reg_trc_id = *id,
		.arch_ver = ARCH_V7,
	};
	ocsd_etmv4_cfg v4 = {
		.reg_configr = unit->config, .reg_traceidr = *id,
		.reg_idr0 = unit->idr0, .reg_idr1 = unit->idr1,
		.reg_idr2 = unit->idr2, .reg_idr8 = unit->idr8,
		/* From ETMv4.4 on, the CPU may have pointer authentication */
		.arch_ver = FIELD_GET(TRCIDR1_MINOR_VERSION, unit->idr1) < 4 ? ARCH_V8 : ARCH_AA64,
	};
	ocsd_ete_cfg ete = {
		.reg_configr = unit->config, .reg_traceidr = *id,
		.reg_idr0 = unit->idr0, .reg_idr1 = unit->idr1,
		.reg_idr2 = unit->idr2, .reg_idr8 = unit->idr8, .reg_devarch = unit->devarch,
		.arch_ver = ARCH_AA64,
	};
	const void *configs[] = {
		[CS_ETM_V3] = &v3, [CS_ETM_PTM] = &v3, [CS_ETM_V4] = &v4, [CS_ETM_ETE] = &ete,
	};

	return ocsd_dt_create_decoder(tree, protocol_name(unit), flags, configs[unit->protocol],
				      id);
}

/* Moves @done past the bytes that it takes. Returns false if the library gave up there. */
static bool feed(dcd_tree_handle_t tree, const u8 *bytes, size_t size, u64 index, size_t *done)
{
	while (*done < size) {
		u32 used = 0;
		ocsd_datapath_resp_t response;

		response = ocsd_dt_process_data(tree, OCSD_OP_DATA, index + *done,
						min_t(size_t, size - *done, MAX_BLOCK),
						bytes + *done, &used);
		*done += used ?: 1;
		if (OCSD_DATA_RESP_IS_FATAL(response) || !used)
			return false;
	}

	return true;
}

static u32 branch_flags(const ocsd_generic_trace_elem *elem)
{
	bool direct = elem->last_i_type == OCSD_INSTR_BR;

	if (!elem->last_instr_exec || (!direct && elem->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return 0;

	if (elem->last_i_subtype == OCSD_S_INSTR_BR_LINK)
		return PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL;
	if (elem->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN | PERF_IP_FLAG_INTERRUPT;
	if (direct)
		return PERF_IP_FLAG_BRANCH | (elem->last_instr_cond ? PERF_IP_FLAG_CONDITIONAL : 0);

	/* A64 has an instruction for returns, so BR is a jump. AArch32 has many ways. */
	if (elem->last_i_subtype == OCSD_S_INSTR_NONE && elem->isa == ocsd_isa_aarch64)
		return PERF_IP_FLAG_BRANCH;

	return PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN;
}

static void on_range(struct cs_etm_client *client, const ocsd_generic_trace_elem *elem)
{
	struct cs_etm_range range = {
		.start = elem->st_addr,
		.end = elem->en_addr,
		.nr_insns = elem->num_instr_range,
		.branch = branch_flags(elem),
		.indirect = elem->last_i_type == OCSD_INSTR_BR_INDIRECT,
		.last_size = elem->last_instr_sz,
		.insn_set = elem->isa == ocsd_isa_aarch64 ? CS_ETM_A64 :
			    elem->isa == ocsd_isa_thumb2 ? CS_ETM_T32 : CS_ETM_A32,
	};

	if (range.nr_insns)
		client->range(client, &range);
}

static void on_context(struct opencsd *opencsd, const ocsd_pe_context *pe)
{
	enum cs_etm_tid_source source = opencsd->unit->tid_source;
	struct cs_etm_context context = {
		.el = pe->el_valid ? pe->exception_level : 0,
		.aarch64 = pe->bits64,
	};

	if (source == CS_ETM_TID_IN_CID && pe->ctxt_id_valid)
		opencsd->tid = pe->context_id;
	else if (source == CS_ETM_TID_IN_VMID && pe->vmid_valid)
		opencsd->tid = pe->vmid;

	context.tid = opencsd->tid;
	opencsd->backend.client->context(opencsd->backend.client, &context);
}

static ocsd_datapath_resp_t on_element(const void *data,
				       const ocsd_trc_index_t index __maybe_unused,
				       const u8 id __maybe_unused,
				       const ocsd_generic_trace_elem *elem)
{
	struct opencsd *opencsd = (struct opencsd *)data;
	struct cs_etm_client *client = opencsd->backend.client;
	ocsd_gen_trc_elem_t type = elem->elem_type;

	if (type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		on_range(client, elem);
	} else if (type == OCSD_GEN_TRC_ELEM_PE_CONTEXT) {
		on_context(opencsd, &elem->context);
	} else if (type == OCSD_GEN_TRC_ELEM_EXCEPTION) {
		client->exception(client,
				  cs_etm_exception_kind(opencsd->unit, elem->exception_number),
				  elem->excep_ret_addr ? elem->en_addr : 0);
	} else if (type == OCSD_GEN_TRC_ELEM_EXCEPTION_RET) {
		client->exception_return(client);
	} else if (type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT && client->cycles) {
		client->cycles(client, elem->cycle_count);
	} else if (type == OCSD_GEN_TRC_ELEM_TRACE_ON) {
		client->broken(client, elem->trace_on_reason == TRACE_ON_OVERFLOW ?
				       CS_ETM_BREAK_OVERFLOW : CS_ETM_BREAK_TRACE_OFF, 0);
	} else if (type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		client->broken(client, CS_ETM_BREAK_NO_CODE, elem->st_addr);
	} else if (type == OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH) {
		client->broken(client, CS_ETM_BREAK_MISMATCH, elem->st_addr);
	} else if (type == OCSD_GEN_TRC_ELEM_NO_SYNC) {
		/* This is all that shows of a bad packet or image: the library carries on */
		bool bad = elem->unsync_eot_info > UNSYNC_DISCARD &&
			   elem->unsync_eot_info != UNSYNC_EOT;

		client->broken(client, bad ? CS_ETM_BREAK_MISMATCH : CS_ETM_BREAK_TRACE_OFF, 0);
	}

	return OCSD_RESP_CONT;
}

static u32 on_read(const void *data, const ocsd_vaddr_t address,
		   const ocsd_mem_space_acc_t space __maybe_unused, const u32 size, u8 *code)
{
	struct cs_etm_client *client = ((const struct opencsd *)data)->backend.client;

	return client->read(client, address, code, size);
}

static struct opencsd *to_opencsd(struct cs_etm_backend *backend)
{
	return container_of(backend, struct opencsd, backend);
}

static void decode_all(struct opencsd *opencsd, const u8 *bytes, size_t size)
{
	struct cs_etm_client *client = opencsd->backend.client;
	size_t done = 0;

	while (!feed(opencsd->tree, bytes, size, 0, &done)) {
		client->broken(client, CS_ETM_BREAK_MISMATCH, 0);
		ocsd_dt_process_data(opencsd->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	}
}

static void opencsd_decode(struct cs_etm_backend *backend, const u8 *bytes, size_t size)
{
	static const u8 event_packet = 0x71;
	struct opencsd *opencsd = to_opencsd(backend);

	decode_all(opencsd, bytes, size);

	/* It tells of a mismatch only when the next packet comes, so give it a harmless one */
	if (opencsd->unit->protocol >= CS_ETM_V4)
		decode_all(opencsd, &event_packet, 1);
}

static void opencsd_reset(struct cs_etm_backend *backend)
{
	struct opencsd *opencsd = to_opencsd(backend);

	ocsd_dt_process_data(opencsd->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(opencsd->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static int add_reader(struct opencsd *opencsd)
{
	return ocsd_dt_add_callback_mem_acc(opencsd->tree, 0, ULLONG_MAX, OCSD_MEM_SPACE_ANY,
					    on_read, opencsd);
}

/* Removing the reader is the one way to empty the library's cache. */
static void opencsd_forget_code(struct cs_etm_backend *backend)
{
	ocsd_dt_remove_mem_acc(to_opencsd(backend)->tree, 0, OCSD_MEM_SPACE_ANY);
	add_reader(to_opencsd(backend));
}

static void opencsd_free(struct cs_etm_backend *backend)
{
	ocsd_destroy_dcd_tree(to_opencsd(backend)->tree);
	free(to_opencsd(backend));
}

/* The library's log is never set up for a decoder, so it prints nothing. */
struct cs_etm_backend *cs_etm_opencsd__new(const struct cs_etm_unit *unit)
{
	struct opencsd *opencsd = zalloc(sizeof(*opencsd));
	u8 id = SOLE_TRACE_ID;

	if (!opencsd)
		return NULL;

	opencsd->backend = (struct cs_etm_backend){
		.decode = opencsd_decode,
		.reset = opencsd_reset,
		.forget_code = opencsd_forget_code,
		.free = opencsd_free,
	};
	opencsd->unit = unit;
	opencsd->tid = -1;
	opencsd->tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);

	if (!opencsd->tree ||
	    add_source(opencsd->tree, unit, OCSD_CREATE_FLG_FULL_DECODER | CONSISTENCY_CHECKS,
		       &id) ||
	    ocsd_dt_set_gen_elem_outfn(opencsd->tree, on_element, opencsd) || add_reader(opencsd)) {
		opencsd_free(&opencsd->backend);
		return NULL;
	}

	return &opencsd->backend;
}

static void print_line(const void *ring, const char *line, const int length)
{
	if (!length)
		return;

	color_fprintf(stdout, PERF_COLOR_BLUE, "\t");
	if (verbose)
		color_fprintf(stdout, PERF_COLOR_BLUE, "Qnr:%u; ", *(const unsigned int *)ring);
	color_fprintf(stdout, PERF_COLOR_BLUE, "%s%s", line, line[length - 1] == '\n' ? "" : "\n");
}

/* With CSTRACE_RAW=1, the bytes of each frame and packet are listed too. */
static bool list_bytes(dcd_tree_handle_t tree __maybe_unused, bool formatted __maybe_unused)
{
#ifdef CS_DEBUG_RAW
	int flags = OCSD_DFRMTR_UNPACKED_RAW_OUT;

#ifdef CS_RAW_PACKED
	flags |= OCSD_DFRMTR_PACKED_RAW_OUT;
#endif
	if (formatted)
		ocsd_dt_set_raw_frame_printer(tree, flags);
	return true;
#else
	return false;
#endif
}

/* @units is by trace ID, and has just one if the trace is not @formatted. */
void cs_etm_opencsd__list_packets(const struct cs_etm_unit *const units[CS_ETM_NR_TRACE_IDS],
				  bool formatted, const u8 *trace, size_t size, u64 aux_offset,
				  unsigned int ring)
{
	dcd_tree_handle_t tree;
	const char *name = "";
	size_t done = 0;
	bool with_bytes;

	tree = ocsd_create_dcd_tree(formatted ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
				    OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!tree)
		return;

	ocsd_def_errlog_init(OCSD_ERR_SEV_ERROR, 1);
	ocsd_def_errlog_config_output(C_API_MSGLOGOUT_FLG_NONE, NULL);
	ocsd_def_errlog_set_strprint_cb(tree, &ring, print_line);
	with_bytes = list_bytes(tree, formatted);

	for (u8 id = 0; id < CS_ETM_NR_TRACE_IDS; id++) {
		u8 handle = id;

		if (!units[id] || add_source(tree, units[id], OCSD_CREATE_FLG_PACKET_PROC, &handle))
			continue;

		ocsd_dt_set_pkt_protocol_printer(tree, handle, with_bytes);
		name = protocol_name(units[id]);
	}

	color_fprintf(stdout, PERF_COLOR_BLUE, "\n. ... CoreSight %s Trace data: size %#zx bytes\n",
		      name, size);
	feed(tree, trace, formatted ? round_down(size, CS_ETM_FRAME_SIZE) : size, aux_offset,
	     &done);
	ocsd_destroy_dcd_tree(tree);
}
