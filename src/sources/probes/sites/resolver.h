/* The files and kernel tables in which definitions are looked up. Slow; one thread at a time. */
#pragma once

#include <sys/stat.h>
#include <ttop/debuginfo/scopes.h>

#include "hazards.h"

/* An open binary or vmlinux. */
struct probed_file {
	struct elf_file *file;
	bool is_kernel;
	char *path;
	struct stat identity;
	/* The last search for inlined copies. It reads all units, so it is not repeated. */
	char *inlined_name;
	struct scopes inlined;
};

/* Zero it, and set the first group. */
struct resolver {
	const char *vmlinux_path;
	bool allow_go_return, allow_user_return;
	bool dry_run;		     /* a vmlinux need not be the running kernel's */
	bool returns_keep_arguments; /* the kernel's return probes can fetch $argN */
	struct probed_programs programs;

	struct probed_file binary, vmlinux;
	struct hazard_cache hazards;
	struct kallsyms *kallsyms;
	struct kernel_types *btf, *module_btf;
	char *btf_module;
};

void resolver_free(struct resolver *resolver);
/* Between questions: forgets the kernel's symbols if a module has come or gone. */
void resolver_refresh(struct resolver *resolver);
/* After a question: closes the target's file, which would keep its file system busy. */
void resolver_release(struct resolver *resolver);
/* By path, or by the name of a program or a library. Valid until another is opened. */
struct probed_file *resolver_binary(struct resolver *resolver, const char *name, struct error *err);
struct probed_file *resolver_vmlinux(struct resolver *resolver, struct error *err);
const struct kallsyms *resolver_kallsyms(struct resolver *resolver);
/* NULL if there is none. A module's is valid until another module's is asked for. */
const struct kernel_types *resolver_btf(struct resolver *resolver, const char *module);
/* Fails if the image has no DWARF; with a @purpose such as "lines", @err names the package. */
int probed_file_load_dwarf(struct probed_file *image, const char *purpose, struct error *err);
