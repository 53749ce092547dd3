#include <glob.h>
#include <sys/utsname.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/process/target_file.h>

#include "resolver.h"

static void probed_file_close(struct probed_file *image)
{
	elf_file_close(image->file);
	vector_free(&image->inlined);
	free(image->inlined_name);
	free(image->path);
	*image = (struct probed_file){ 0 };
}

static void forget_module(struct resolver *resolver)
{
	kernel_types_free(resolver->module_btf);
	free(resolver->btf_module);
	resolver->module_btf = NULL;
	resolver->btf_module = NULL;
}

void resolver_free(struct resolver *resolver)
{
	probed_file_close(&resolver->binary);
	probed_file_close(&resolver->vmlinux);
	forget_module(resolver);
	kernel_types_free(resolver->btf);
	kallsyms_free(resolver->kallsyms);
	hazard_cache_free(&resolver->hazards);
	vector_free(&resolver->programs.pids);
}

void resolver_release(struct resolver *resolver)
{
	probed_file_close(&resolver->binary);
}

void resolver_refresh(struct resolver *resolver)
{
	if (!resolver->kallsyms)
		return;

	uint64_t modules_hash = resolver->kallsyms->modules_hash;

	resolver->kallsyms = kallsyms_renew(resolver->kallsyms, 0);
	if (resolver->kallsyms->modules_hash != modules_hash)
		forget_module(resolver);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

struct probed_file *resolver_binary(struct resolver *resolver, const char *name, struct error *err)
{
	struct probed_file *image = &resolver->binary;
	char *path = binary_find(name, &resolver->programs.pids, err);
	struct stat identity = { 0 };

	if (!path)
		return NULL;
	if (!stat(path, &identity) && image->file && !strcmp(path, image->path) &&
	    is_unchanged(&identity, &image->identity)) {
		free(path);
		return image;
	}
	probed_file_close(image);
	image->path = path;
	image->identity = identity;
	image->file = elf_file_open(path, target_file_open, err);
	return image->file ? image : NULL;
}

struct probed_file *resolver_vmlinux(struct resolver *resolver, struct error *err)
{
	struct probed_file *image = &resolver->vmlinux;
	struct elf_file *file;
	struct utsname system;

	if (image->file)
		return image;
	file = vmlinux_open(resolver->vmlinux_path, target_file_open, err);
	if (!file && !resolver->vmlinux_path && !uname(&system))
		error_set(err,
			  "the kernel's lines and local variables need its debug information. "
			  "Install linux-image-%s-dbg (Debian), linux-image-%s-dbgsym (Ubuntu) or "
			  "kernel-debuginfo (Fedora, RHEL), or give -k VMLINUX.",
			  system.release, system.release);
	if (!file)
		return NULL;
	if (!resolver->dry_run && !vmlinux_is_running(file)) {
		error_set(err, "%s is not the running kernel, so its addresses would be wrong",
			  elf_file_path(file));
		elf_file_close(file);
		return NULL;
	}
	image->path = xstrdup(elf_file_path(file));
	image->file = file;
	image->is_kernel = true;
	return image;
}

const struct kallsyms *resolver_kallsyms(struct resolver *resolver)
{
	if (!resolver->kallsyms)
		resolver->kallsyms = kallsyms_load();
	return resolver->kallsyms;
}

const struct kernel_types *resolver_btf(struct resolver *resolver, const char *module)
{
	struct error ignored;

	if (!resolver->btf)
		resolver->btf = kernel_types_load(&ignored);
	if (!module || !resolver->btf)
		return resolver->btf;
	if (!resolver->btf_module || strcmp(resolver->btf_module, module) != 0) {
		forget_module(resolver);
		resolver->btf_module = xstrdup(module);
		resolver->module_btf = kernel_types_load_module(resolver->btf, module, &ignored);
	}
	return resolver->module_btf;
}

/* The Debian package that installed @path, which the caller frees; NULL if that is unknown. */
static char *package_of(const char *path)
{
	const char *short_path = starts_with(path, "/usr/") ? path + strlen("/usr") : path;
	char *wanted = xasprintf("%s\n", short_path), *package = NULL;
	struct buffer text = { 0 };
	glob_t lists;

	if (!glob("/var/lib/dpkg/info/*.list", 0, NULL, &lists)) {
		for (size_t i = 0; i < lists.gl_pathc && !package; i++) {
			const char *name = path_basename(lists.gl_pathv[i]);

			if (!file_read(&text, 4 * MIB, "%s", lists.gl_pathv[i]) &&
			    strstr(text.data, wanted))
				package = xstrndup(name, MIN(strcspn(name, ":"),
							     strlen(name) - strlen(".list")));
		}
		globfree(&lists);
	}
	buffer_free(&text);
	free(wanted);
	return package;
}

int probed_file_load_dwarf(struct probed_file *image, const char *purpose, struct error *err)
{
	char *package;

	if (elf_file_has_scopes(image->file))
		return 0;
	if (!purpose)
		return -1;
	package = package_of(image->path);
	if (package)
		error_set(err, "%s need debug information, and %s has none. Install %s-dbg%s.",
			  purpose, image->path, package, strcmp(package, "libc6") ? "sym" : "");
	else
		error_set(err,
			  "%s need debug information, and %s has none. Build it with -g, or "
			  "install its -dbgsym or -debuginfo package.",
			  purpose, image->path);
	free(package);
	return -1;
}
