// SPDX-License-Identifier: GPL-2.0
/*
 * Runs CALLS calls of old_step(), puts other code at the same address, and runs as many of
 * new_step(). The argument says how. With -DNEW this is the new code, and with -DPLUGIN a library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLS 5003

#ifdef NEW
#define step new_step
int shift_the_code(int x) { return x % 7 ? x / 5 : printf("%d", x); }
#else
#define step old_step
#endif

__attribute__((noipa)) static unsigned int step(unsigned int x) { return x * 5 + 1; }

void run(void)
{
	for (unsigned int i = 0, x = 0; i < CALLS; i++)
		x = step(x);
}

#ifndef PLUGIN
static void *run_plugin(const char *path, size_t *offset)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*entry)(void) = dlsym(plugin, "run");
	Dl_info info;

	dladdr(entry, &info);
	if (offset)
		*offset = (char *)entry - (char *)info.dli_fbase;
	else
		entry();
	dlclose(plugin);
	return info.dli_fbase;
}

/* The file is mapped over what is there, and made executable only afterwards. */
static char *run_mapped(const char *path, size_t offset, char *at)
{
	at = mmap(at, 65536, PROT_READ, MAP_PRIVATE | (at ? MAP_FIXED : 0), open(path, O_RDONLY), 0);
	mprotect(at, 65536, PROT_READ | PROT_EXEC);
	((void (*)(void))(at + offset))();
	return at;
}

static int run_module(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/share/%s.ko", name);
	return syscall(SYS_finit_module, open(path, O_RDONLY), "", 0) ||
	       syscall(SYS_delete_module, name, 0);
}

int main(int argc, char **argv)
{
	size_t old, new;

	if (argc > 1 && !strcmp(argv[1], "dlopen"))
		return run_plugin("/share/old.so", NULL) != run_plugin("/share/new.so", NULL);

	if (argc > 1 && !strcmp(argv[1], "rebuilt"))
		return !run_plugin("/tmp/old.so", NULL) || rename("/tmp/new.so", "/tmp/old.so") ||
		       !run_plugin("/tmp/old.so", NULL);

	if (argc > 1 && !strcmp(argv[1], "remap")) {
		run_plugin("/share/old.so", &old);
		run_plugin("/share/new.so", &new);
		return !run_mapped("/share/new.so", new, run_mapped("/share/old.so", old, NULL));
	}

	if (argc > 1 && !strcmp(argv[1], "modules"))
		return run_module("old_module") || run_module("new_module");

	run();
	return argc > 1 ? execl("/share/new", "new", NULL) : 0;
}
#endif
