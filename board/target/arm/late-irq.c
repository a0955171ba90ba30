/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An interrupt line that takes time to rise, while its CPU runs on
 */

#include "qemu/osdep.h"
#include "hw/irq.h"
#include "qemu/timer.h"
#include "late-irq.h"

struct ARMLateIRQ {
    qemu_irq *irq;
    uint32_t delay_us;
    bool level;
    QEMUTimer timer;
};

static void follow_level(void *opaque)
{
    ARMLateIRQ *line = opaque;

    qemu_set_irq(*line->irq, line->level);
}

ARMLateIRQ *arm_late_irq_new(qemu_irq *irq, uint32_t delay_us)
{
    ARMLateIRQ *line = g_new0(ARMLateIRQ, 1);

    line->irq = irq;
    line->delay_us = delay_us;
    timer_init_us(&line->timer, QEMU_CLOCK_VIRTUAL, follow_level, line);
    return line;
}

void arm_late_irq_set(ARMLateIRQ *line, bool level)
{
    if (level == line->level) {
        return;
    }

    line->level = level;
    if (level && line->delay_us) {
        timer_mod(&line->timer,
                  qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) + line->delay_us);
    } else {
        timer_del(&line->timer);
        follow_level(line);
    }
}
