// SPDX-License-Identifier: GPL-2.0
/*
 * Report the code of modules to events that have attr.module_text.
 *
 * An instruction trace is decoded against the code that ran. A module's file
 * is not that code, since it is relocated and patched as it loads, and its init
 * text is gone before user space could copy it.
 */

#include <linux/init.h>
#include <linux/memory.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#include "internal.h"

/* Small enough for a ring of one page */
#define TEXT_PER_RECORD	SZ_2K

static void report_region(struct module *mod, enum mod_mem_type type, bool gone)
{
	const struct module_memory *mem = &mod->mem[type];

	if (!mem->size)
		return;

	perf_event_ksymbol(PERF_RECORD_KSYMBOL_TYPE_MODULE, (unsigned long)mem->base, mem->size,
			   gone, mod->name);

	for (unsigned int done = 0; !gone && done < mem->size; done += TEXT_PER_RECORD) {
		/* Jump labels may be patched already, and a poke has several steps */
		mutex_lock(&text_mutex);
		perf_event_module_text(mem->base + done, umin(mem->size - done, TEXT_PER_RECORD));
		mutex_unlock(&text_mutex);
		cond_resched();
	}
}

static void report_functions(struct module *mod)
{
#ifdef CONFIG_KALLSYMS
	/* Only the task that is loading the module replaces this table */
	const struct mod_kallsyms *kallsyms = rcu_dereference_protected(mod->kallsyms, true);

	for (unsigned int i = 0; i < kallsyms->num_symtab; i++) {
		const Elf_Sym *sym = &kallsyms->symtab[i];
		unsigned long addr = kallsyms_symbol_value(sym);

		if (ELF_ST_TYPE(sym->st_info) != STT_FUNC ||
		    !(within_module_mem_type(addr, mod, MOD_TEXT) ||
		      within_module_mem_type(addr, mod, MOD_INIT_TEXT)))
			continue;

		perf_event_ksymbol(PERF_RECORD_KSYMBOL_TYPE_MODULE_FUNC, addr, sym->st_size, false,
				   kallsyms->strtab + sym->st_name);
		cond_resched();
	}
#endif
}

static int module_text_notify(struct notifier_block *nb, unsigned long state, void *data)
{
	struct module *mod = data;

	if (!atomic_read(&perf_nr_module_text_events))
		return NOTIFY_DONE;

	switch (state) {
	case MODULE_STATE_COMING:
		report_region(mod, MOD_TEXT, false);
		report_region(mod, MOD_INIT_TEXT, false);
		report_functions(mod);
		break;
	case MODULE_STATE_LIVE:
		report_region(mod, MOD_INIT_TEXT, true);
		break;
	case MODULE_STATE_GOING:
		/* The init text is still there if the module failed to start */
		report_region(mod, MOD_INIT_TEXT, true);
		report_region(mod, MOD_TEXT, true);
		break;
	}

	return NOTIFY_OK;
}

static struct notifier_block module_text_nb = {
	.notifier_call	= module_text_notify,
	/* After those that patch a new module, such as jump labels */
	.priority	= INT_MIN,
};

static int __init module_text_init(void)
{
	return register_module_notifier(&module_text_nb);
}
core_initcall(module_text_init);
