/* ttop doctor. Each check runs the code that its pane runs, so both give the same reason. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/optional.h>
#include <ttop/base/vector.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/perf.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/process/target_file.h>
#include <ttop/sources/sources.h>
#include <ttop/sources/syscalls.h>
#include <ttop/sources/time.h>
#include <ttop/sources/why.h>
#include <unistd.h>

#include "cli.h"

#define LINE_WIDTH 79
#define REASON_INDENT 8
#define TRIAL_RING_BYTES (64 * KIB)
#define FEATURE(name) (1u << TRACING_##name)

struct check {
	const char *section; /* NULL to continue the previous section */
	const char *name;
	unsigned int features; /* the tracefs features to check first */
	int (*run)(struct error *err);
};

/* A child that does nothing until @gate is closed. */
static pid_t start_idle_child(int *gate, struct error *err)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		return error_set(err, "cannot start a process to try it on: %s", errno_text(errno));
	if (!child) {
		close(ends[1]);
		_exit((int)read(ends[0], &child, 1));
	}
	close(ends[0]);
	*gate = ends[1];
	return child;
}

static int try_source(enum source_id id, const void *config, struct error *err)
{
	struct engine_options options = { .max_stack = STACK_DEFAULT_DEPTH,
					  .ring_bytes = TRIAL_RING_BYTES };
	struct target target = { 0 };
	int gate = -1;
	pid_t child = start_idle_child(&gate, err);

	if (child < 0)
		return -1;
	options.classes[id] = source_classes[id];
	options.configs[id] = config;
	id_list_add(&target.pids, child);

	struct engine *engine = engine_alloc(&options, err);
	int result = engine ? engine_start(engine, &target, 1u << id, err) : -1;

	engine_free(engine);
	target_free(&target);
	close(gate);
	waitpid(child, NULL, 0);
	return result;
}

/* From the check of the engine, which is too slow to repeat for each of its features. */
static bool has_bpf_engine;

static int try_bpf_engine(struct error *err)
{
	const struct syscalls_config config = { true, .engine = SYSCALLS_ENGINE_BPF };

	has_bpf_engine = !try_source(SOURCE_SYSCALLS, &config, err);
	return has_bpf_engine ? 0 : -1;
}

static int need_bpf_engine(struct error *err)
{
	return has_bpf_engine ? 0 : error_set(err, "this needs the BPF engine.");
}

/* The programs leave a feature out if the kernel lacks this member, which came with @version. */
static int need_member(const char *structure, const char *member, const char *version,
		       struct error *err)
{
	struct kernel_types *types = need_bpf_engine(err) ? NULL : kernel_types_load(err);
	struct ktype_members members = { 0 };
	bool found = false;

	if (!types)
		return -1;
	ktype_list_members(types, kernel_types_find_struct(types, structure), &members);
	for (size_t i = 0; i < members.count; i++)
		found |= !strcmp(members.items[i].name, member);
	vector_free(&members);
	kernel_types_free(types);
	return found ? 0 : error_set(err, "this needs Linux %s.", version);
}

static int see_uring_operations(struct error *err)
{
	return need_member("io_kiocb", "cqe", "5.19 and CONFIG_IO_URING", err);
}

static int see_drop_reasons(struct error *err)
{
	return need_member("trace_event_raw_kfree_skb", "reason", "5.17", err);
}

static int search_mappings(struct error *err)
{
	return need_member("mmap_unlock_irq_work", "mm", "5.17", err);
}

static int try_perf_engine(struct error *err)
{
	return try_source(SOURCE_SYSCALLS,
			  &(struct syscalls_config){ true, .engine = SYSCALLS_ENGINE_PERF }, err);
}

static int try_faults(struct error *err)
{
	return try_source(SOURCE_FAULTS, NULL, err);
}

static int try_counters(struct error *err)
{
	return try_source(SOURCE_COUNTERS, NULL, err);
}

static int try_time_with_bpf(struct error *err)
{
	return try_source(SOURCE_TIME,
			  &(struct time_config){ .waits_only = true, .engine = TIME_ENGINE_BPF },
			  err);
}

static int try_time_with_perf(struct error *err)
{
	return try_source(SOURCE_TIME, &(struct time_config){ .engine = TIME_ENGINE_PERF }, err);
}

/* The event is never enabled. */
static int try_event(struct perf_event_attr attr, pid_t pid, int cpu, const char *what,
		     struct error *err)
{
	attr.disabled = 1;

	int fd = perf_event_open(&attr, pid, cpu, -1);

	if (fd < 0)
		return perf_explain_refusal(err, errno, what);
	close(fd);
	return 0;
}

static int try_whole_system(struct error *err)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

	return try_event(attr, -1, sched_getcpu(), "the whole system", err);
}

static int try_probe_hits(struct error *err)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

	return try_event(attr, 0, -1, "the hits of probes", err);
}

static int try_hardware(struct error *err)
{
	struct perf_event_attr attr = { PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES,
					.exclude_kernel = 1 };

	if (!try_event(attr, 0, -1, "hardware counters", err))
		return 0;
	if (errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP)
		error_set(err,
			  "this machine shows the kernel no PMU, as is usual for virtual ones. "
			  "Enable a virtual PMU in the hypervisor.");
	return -1;
}

static int see_all_processes(struct error *err)
{
	if (machine_in_pid_namespace())
		return error_set(err,
				 "ttop runs in a PID namespace, as in a container, and sees only "
				 "the processes in it. Run it on the host, or with --pid=host.");
	return 0;
}

static int count_losses(struct error *err)
{
	if (perf_counts_losses())
		return 0;
	return error_set(err, "this needs Linux 6.0. If a ring is full when a trace ends, ttop "
			      "marks a gap of unknown size.");
}

static int read_kernel_names(struct error *err)
{
	struct kallsyms *table = kallsyms_load();
	int result = 0;

	if (table->hidden)
		result =
			error_set(err, "/proc/kallsyms hides its addresses. Run ttop as root, with "
				       "the sysctl kernel.kptr_restrict at 0 or 1.");
	else if (!table->count)
		result = error_set(err, "/proc/kallsyms is empty or masked. The kernel needs "
					"CONFIG_KALLSYMS, and a container must be privileged.");
	kallsyms_free(table);
	return result;
}

static int find_origins(struct error *err)
{
	return read_kernel_names(err) ? -1 : why_check_returns(err);
}

static int read_kernel_types(struct error *err)
{
	struct kernel_types *types = kernel_types_load(err);
	int result = types ? 0 : -1;

	kernel_types_free(types);
	return result;
}

static int check_lines(struct elf_file *file, const char *packages, struct error *err)
{
	int result = file ? 0 : -1;

	if (file && !elf_file_has_scopes(file))
		result = error_set(err,
				   "%s has no debug information. Install %s, or pass --debuginfod.",
				   elf_file_path(file), packages);
	if (file)
		elf_file_close(file);
	return result;
}

static int read_kernel_lines(struct error *err)
{
	return check_lines(vmlinux_open(NULL, target_file_open, err),
			   "the kernel's -dbg or -debuginfo package", err);
}

/* Looks for libc by its path, since a static ttop has none mapped. */
static int read_libc_lines(struct error *err)
{
	static const char *const places[] = { "/lib/x86_64-linux-gnu/libc.so.6",
					      "/lib/aarch64-linux-gnu/libc.so.6",
					      "/lib64/libc.so.6", "/usr/lib/libc.so.6" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!access(places[i], R_OK))
			return check_lines(elf_file_open(places[i], target_file_open, err),
					   "libc6-dbg or glibc-debuginfo", err);
	return error_set(err,
			 "no GNU C library is in its usual place. Install the debug package of "
			 "the one that your programs use.");
}

static int check_part(enum optional_part part, struct error *err)
{
	return optional_part_lacking(part) ? error_set(err, "%s", optional_part_lacking(part)) : 0;
}

static int have_disassembler(struct error *err)
{
	return check_part(OPTIONAL_DISASSEMBLER, err);
}

static int have_demangler(struct error *err)
{
	return check_part(OPTIONAL_DEMANGLER, err);
}

static int have_queries(struct error *err)
{
	return check_part(OPTIONAL_SQL, err);
}

static int have_lzma(struct error *err)
{
	return check_part(OPTIONAL_LZMA, err);
}

static const struct check checks[] = {
	{ "Targets", "the whole system", .run = try_whole_system },
	{ NULL, "all of the host's processes", .run = see_all_processes },
	{ NULL, "the count of events lost at a trace's end", .run = count_losses },
	{ "1 Syscalls", "BPF engine", .run = try_bpf_engine },
	{ NULL, "perf engine", .run = try_perf_engine },
	{ NULL, "programs' messages and signals' senders", .run = need_bpf_engine },
	{ NULL, "failed lookups and abandoned connects", .run = need_bpf_engine },
	{ NULL, "io_uring operations", .run = see_uring_operations },
	{ NULL, "why packets were dropped", .run = see_drop_reasons },
	{ NULL, "callers of sigaltstack handlers", .run = search_mappings },
	{ NULL, "callchains of setuid programs", .run = search_mappings },
	{ NULL, "why: functions run through", FEATURE(FUNCTION_GRAPH) | FEATURE(PIPES),
	  read_kernel_names },
	{ NULL, "why: the errno's origin", FEATURE(FUNCTION_GRAPH) | FEATURE(PIPES), find_origins },
	{ "2 Probes", "tracepoints", FEATURE(EVENTS), try_probe_hits },
	{ NULL, "kprobes and kretprobes", FEATURE(KPROBES), try_probe_hits },
	{ NULL, "uprobes and uretprobes", FEATURE(UPROBES), try_probe_hits },
	{ NULL, "eprobes", FEATURE(EPROBES) | FEATURE(PIPES) },
	{ NULL, "synthetic events",
	  FEATURE(SYNTHETIC_EVENTS) | FEATURE(HIST_TRIGGERS) | FEATURE(PIPES) },
	{ NULL, "queries", .run = have_queries },
	{ "3 Functions", "calls and their stacks", FEATURE(FUNCTIONS) | FEATURE(PIPES) },
	{ NULL, "call graphs", FEATURE(FUNCTION_GRAPH) | FEATURE(PIPES) },
	{ "4 Faults", "page faults", .run = try_faults },
	{ NULL, "their instructions", .run = have_disassembler },
	{ "5 Counters", "software counters", .run = try_counters },
	{ NULL, "hardware counters", .run = try_hardware },
	{ "6 Time", "samples and the lengths of waits", .run = try_time_with_perf },
	{ NULL, "calls and wakers of waits", .run = try_time_with_bpf },
	{ "Names", "kernel functions", .run = read_kernel_names },
	{ NULL, "kernel argument types", .run = read_kernel_types },
	{ NULL, "kernel lines", .run = read_kernel_lines },
	{ NULL, "C library lines", .run = read_libc_lines },
	{ NULL, "Python functions", .run = need_bpf_engine },
	{ NULL, "C++ and Rust functions", .run = have_demangler },
	{ NULL, "MiniDebugInfo", .run = have_lzma },
};

static int run_check(const struct check *check, struct error *err)
{
	for (enum tracing_feature feature = 0; check->features >> feature; feature++)
		if (check->features >> feature & 1 && tracing_check(feature, err))
			return -1;
	return check->run ? check->run(err) : 0;
}

static void add_reason(struct buffer *out, const char *reason)
{
	struct buffer safe = { 0 };
	size_t column = 0;

	escape_message(&safe, reason);
	for (const char *word = buffer_text(&safe); *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");

		if (column && column + 1 + length > LINE_WIDTH) {
			buffer_add_char(out, '\n');
			column = 0;
		}
		buffer_add_repeat(out, ' ', column ? 1 : REASON_INDENT);
		buffer_add(out, word, length);
		column += (column ? 1 : REASON_INDENT) + length;
		word += length;
	}
	buffer_add_char(out, '\n');
	buffer_free(&safe);
}

static void describe_machine(struct buffer *out)
{
	const char *lockdown = machine_lockdown();
	struct trace_info info;

	trace_info_init(&info);
	buffer_printf(out, "ttop %s on Linux ", info.version);
	escape_c_string(out, info.kernel);
	buffer_printf(out, ", uid %u, lockdown %s\n", geteuid(), lockdown ? lockdown : "none");
}

static int run_doctor(struct invocation *invocation, struct error *err)
{
	struct kernel_types *types;
	struct output output;
	int result = 0;

	if (output_open(&output, NULL, err))
		return -1;
	/* While this copy lives, the checks share it. */
	types = kernel_types_load(&(struct error){ 0 });
	describe_machine(&output.pending);
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks) && !result;
	     check++) {
		struct error gap;
		bool works = !run_check(check, &gap);

		if (check->section)
			buffer_printf(&output.pending, "\n%s\n", check->section);
		buffer_printf(&output.pending, "  %-3s   %s\n", works ? "yes" : "NO", check->name);
		if (!works)
			add_reason(&output.pending, gap.text);
		result = output_flush(&output, err);
	}
	result = output.reader_left ? 0 : result;
	output_close(&output);
	kernel_types_free(types);
	return result;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "what this kernel and this user can trace, and the remedy",
	.options = (const struct option_spec[]){ { NULL } },
	.traces_nothing = true,
	.run = run_doctor,
};
