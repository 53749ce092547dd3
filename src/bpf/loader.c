#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/bpf/loader.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "kernel_types.h"

int bpf_explain_refusal(struct error *err, const char *step, int cause)
{
	const char *lockdown = machine_lockdown();

	if (lockdown && !strcmp(lockdown, "confidentiality"))
		error_set(err, "kernel lockdown (confidentiality) forbids BPF tracing.");
	else if (access("/sys/kernel/btf/vmlinux", F_OK))
		error_set(err, "BPF tracing needs a kernel with CONFIG_DEBUG_INFO_BTF.");
	else if (cause == EPERM)
		error_set(err, "BPF tracing needs root, or CAP_BPF and CAP_PERFMON.");
	else if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_task_pt_regs,
					  NULL))
		error_set(err, "BPF tracing needs Linux 5.15 or later, for a task's registers.");
	else
		error_set(err, "the kernel refused to %s the BPF program: %s.", step,
			  strerror(cause));
	errno = cause;
	return -1;
}

/* TTOP_BPF_LOG shows libbpf's warnings and the verifier's complaints. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("TTOP_BPF_LOG") ? vfprintf(stderr, format, args) : 0;
}

const struct bpf_object_open_opts *bpf_loader_begin(struct bpf_loader *loader)
{
	/* libbpf wants the padding zeroed too. */
	memset(loader, 0, sizeof(*loader));
	loader->types_fd = memfd_create("kernel types", MFD_CLOEXEC);
	snprintf(loader->types_path, sizeof(loader->types_path), "/proc/self/fd/%d",
		 loader->types_fd);
	loader->options.sz = sizeof(loader->options);
	loader->options.btf_custom_path = loader->types_path;
	libbpf_set_print(print_libbpf);
	return &loader->options;
}

static int load(struct bpf_object_skeleton *skeleton, int types_fd, struct error *err)
{
	struct bpf_map *map;

	if (!skeleton || kernel_types_write(*skeleton->obj, types_fd))
		return bpf_explain_refusal(err, "open", errno);
	bpf_object__for_each_map(
		map, *skeleton->obj) if (!bpf_map__max_entries(map) &&
					 (bpf_map__type(map) == BPF_MAP_TYPE_ARRAY ||
					  bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY))
		bpf_map__set_max_entries(map, machine_cpu_limit());
	return bpf_object__load_skeleton(skeleton) ? bpf_explain_refusal(err, "load", errno) : 0;
}

int bpf_loader_finish(struct bpf_loader *loader, struct bpf_object_skeleton *skeleton,
		      struct error *err)
{
	int result = load(skeleton, loader->types_fd, err), cause = errno;

	file_close(&loader->types_fd);
	errno = cause;
	return result;
}

struct perf_watch *bpf_rings_open(struct perf_channel *channel, const struct bpf_map *rings,
				  struct perf_watch_options options, struct error *err)
{
	struct perf_watch *output;

	options.attr.type = PERF_TYPE_SOFTWARE;
	options.attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	options.attr.sample_type |= PERF_SAMPLE_RAW;
	options.scope = PERF_SCOPE_CPUS;
	output = perf_watch_open(channel, &options, err);
	for (int cpu = 0, limit = machine_cpu_limit(); output && cpu < limit; cpu++) {
		int fd = perf_watch_fd(output, cpu);

		if (fd >= 0 && bpf_map_update_elem(bpf_map__fd(rings), &cpu, &fd, BPF_ANY)) {
			bpf_explain_refusal(err, "give a ring to", errno);
			return NULL;
		}
	}
	return output;
}
