/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The virt machine's CoreSight boards, and the properties that choose and vary
 * them
 */

#include "qemu/osdep.h"
#include "hw/arm/virt.h"
#include "qapi/error.h"
#include "qapi/visitor.h"

static const VirtCoreSightBoard boards[] = {
    {
        .name = "clusters",
        .halves = { { VIRT_SINK_SHARED_ETR }, { VIRT_SINK_SHARED_ETR } },
    }, {
        .name = "sockets",
        .halves = { { VIRT_SINK_OWN_ETR }, { VIRT_SINK_OWN_ETR } },
    }, {
        .name = "partial",
        .halves = { { VIRT_SINK_SHARED_ETR },
                    { VIRT_SINK_SHARED_ETR, .last_has_no_etm = true } },
    }, {
        .name = "mobile",
        .halves = { { VIRT_SINK_SHARED_ETR, .basic = true },
                    { VIRT_SINK_SHARED_ETR } },
        .no_trf = true,
        .flush_frame = true,
        .noncoherent = true,
        .idle_exit = 1000,
        .etm_drain = 5,
        .flush = 10,
        .flush_per_source = 250,
        .posted_write = 2,
    }, {
        .name = "catu",
        .halves = { { VIRT_SINK_OWN_ETR_AND_CATU },
                    { VIRT_SINK_OWN_ETR_AND_CATU } },
    }, {
        .name = "armv9",
        .halves = { { VIRT_SINK_TRBE }, { VIRT_SINK_TRBE } },
        .ete = true,
        .buffer_irq = 20,
    },
};

typedef struct Setting {
    const char *name;
    enum { BOOL, INVERTED_BOOL, UINT32 } type;
    size_t offset;
    const char *description;
} Setting;

#define FIELD_OF(name) offsetof(VirtCoreSightConfig, name)

static const Setting settings[] = {
    { "coresight-trf", INVERTED_BOOL, FIELD_OF(no_trf),
      "Set off to deny the traced CPUs FEAT_TRF" },
    { "coresight-flush-frame", BOOL, FIELD_OF(flush_frame),
      "Set on to make trace sinks append an empty frame to every flush" },
    { "coresight-mixed", BOOL, FIELD_OF(mixed),
      "Set on to give odd-numbered CPUs an ETM without branch broadcast" },
    { "coresight-upper-etr", BOOL, FIELD_OF(upper_etr),
      "Set on to give the upper half of armv9's CPUs an ETR, and no TRBE" },
    { "coresight-overflow", UINT32, FIELD_OF(overflow),
      "Make each ETM overflow after every so many traced branches" },
    { "coresight-flush-us", UINT32, FIELD_OF(flush_us),
      "Make each flush of a TMC take so many microseconds longer" },
    { "coresight-stuck-flush", UINT32, FIELD_OF(stuck_flush),
      "Make one in so many flushes of an ETR never end" },
    { "coresight-stuck-start", UINT32, FIELD_OF(stuck_start),
      "Make one in so many starts of an ETR have no effect" },
    { "coresight-stuck-etm", UINT32, FIELD_OF(stuck_etm),
      "Make one in so many stops of an ETM take 1 ms, and lose its FIFO" },
};

static char *get_board(Object *obj, Error **errp)
{
    const VirtCoreSightBoard *board = VIRT_MACHINE(obj)->coresight.board;

    return g_strdup(board ? board->name : "none");
}

static void set_board(Object *obj, const char *value, Error **errp)
{
    ERRP_GUARD();
    const VirtCoreSightBoard *board = NULL;
    g_autoptr(GString) names = g_string_new("none");

    for (int i = 0; i < ARRAY_SIZE(boards); i++) {
        board = strcmp(value, boards[i].name) ? board : &boards[i];
        g_string_append_printf(names, ", %s", boards[i].name);
    }

    if (board || !strcmp(value, "none")) {
        VIRT_MACHINE(obj)->coresight.board = board;
    } else {
        error_setg(errp, "Invalid coresight value '%s'", value);
        error_append_hint(errp, "Valid values are %s.\n", names->str);
    }
}

/* The visitor either reads or writes the field */
static void visit_setting(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    const Setting *setting = opaque;
    void *field = (char *)&VIRT_MACHINE(obj)->coresight + setting->offset;
    bool inverted = setting->type == INVERTED_BOOL;
    bool value;

    if (setting->type == UINT32) {
        visit_type_uint32(v, name, field, errp);
        return;
    }

    value = *(bool *)field != inverted;
    if (visit_type_bool(v, name, &value, errp)) {
        *(bool *)field = value != inverted;
    }
}

void virt_coresight_add_properties(ObjectClass *oc)
{
    object_class_property_add_str(oc, "coresight", get_board, set_board);
    object_class_property_set_description(oc, "coresight",
        "Set the CoreSight trace topology. Valid values are none, clusters, "
        "sockets, partial, mobile, catu and armv9");

    for (int i = 0; i < ARRAY_SIZE(settings); i++) {
        const Setting *setting = &settings[i];

        object_class_property_add(oc, setting->name,
                                  setting->type == UINT32 ? "uint32" : "bool",
                                  visit_setting, visit_setting, NULL,
                                  (void *)setting);
        object_class_property_set_description(oc, setting->name,
                                              setting->description);
    }
}
