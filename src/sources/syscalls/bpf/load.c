/* Loads the BPF program, or says why that cannot be done. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

/* The analyzer takes a library's functions never to free, and would see a leak in the skeleton. */
#ifdef __clang_analyzer__
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *skeleton);
#endif

#include "backend.h"

int bpf_refuse(struct error *err, const char *step, int cause)
{
	const char *lockdown = machine_lockdown();

	if (lockdown && !strcmp(lockdown, "confidentiality"))
		return error_set(err, "kernel lockdown (confidentiality) forbids BPF tracing.");
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return error_set(err, "BPF tracing needs a kernel with CONFIG_DEBUG_INFO_BTF.");
	if (cause == EPERM)
		return error_set(err, "BPF tracing needs root, or CAP_BPF and CAP_PERFMON.");
	return error_set(err, "the kernel refused to %s the BPF program: %s.", step,
			 strerror(cause));
}

/* TTOP_BPF_LOG shows libbpf's warnings and the verifier's complaints. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("TTOP_BPF_LOG") ? vfprintf(stderr, format, args) : 0;
}

static int load_with_types(struct bpf_backend *bpf, int types_fd, struct error *err)
{
	char types_path[32];
	const struct bpf_object_open_opts open = { .sz = sizeof(open),
						   .btf_custom_path = types_path };
	const struct engine_options *options = engine_options(bpf->syscalls->source.engine);
	struct syscalls_bpf *skeleton;
	void *cpus;

	libbpf_set_print(print_libbpf);
	snprintf(types_path, sizeof(types_path), "/proc/self/fd/%d", types_fd);
	skeleton = bpf->skeleton = syscalls_bpf__open_opts(&open);
	if (!skeleton || bpf_types_write(skeleton->obj, types_fd))
		return bpf_refuse(err, "open", errno);
	skeleton->rodata->want_stacks = options->max_stack && !bpf->syscalls->config->count_only;
	bpf_map__set_max_entries(skeleton->maps.rings, bpf->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.drafts, bpf->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.cpus, bpf->cpu_count);
	bpf_target_configure(bpf);
	if (syscalls_bpf__load(skeleton))
		return bpf_refuse(err, "load", errno);
	cpus = mmap(NULL, bpf->cpu_count * sizeof(*bpf->cpus), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_map__fd(skeleton->maps.cpus), 0);
	if (cpus == MAP_FAILED)
		return bpf_refuse(err, "share memory with", errno);
	bpf->cpus = cpus;
	return 0;
}

int bpf_load(struct bpf_backend *bpf, struct error *err)
{
	int types_fd = memfd_create("kernel types", MFD_CLOEXEC);
	int result =
		types_fd < 0 ? bpf_refuse(err, "open", errno) : load_with_types(bpf, types_fd, err);

	file_close(&types_fd);
	return result;
}
