#include "returns.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <ttop/base/errnos.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/kernel/kcore.h>
#include <ttop/sources/why.h>
#include <unistd.h>

#ifdef __x86_64__

#include <asm/perf_regs.h>

#define STUB_BYTES 160

/* The stub has restored the result, and leaves for the address in rdi by one of these. */
static const struct {
	const char *bytes;
	size_t length;
} stub_endings[] = {
	{ "\x48\x89\x3c\x24", 4 }, /* mov %rdi,(%rsp), before a ret */
	{ "\xff\xe7", 2 },	   /* jmp *%rdi */
};

/* The stub calls ftrace_return_to_handler(), and then moves that result from rax to rdi. */
static int find_ending(const struct kallsyms *symbols, uint64_t *address, struct error *err)
{
	const struct kernel_symbol *stub = kallsyms_find(symbols, "return_to_handler", NULL);
	uint8_t code[STUB_BYTES];

	if (!stub)
		return error_set(err, "the kernel lacks CONFIG_FUNCTION_GRAPH_TRACER");

	const struct kernel_symbol *next = stub + 1;
	size_t size = next < symbols->items + symbols->count ?
			      MIN(next->address - stub->address, sizeof(code)) :
			      0;

	if (kcore_read(stub->address, code, size))
		return error_set(err, "/proc/kcore cannot be read (%s)", errno_text(errno));

	const uint8_t *moved = memmem(code, size, "\x48\x89\xc7", 3);

	for (size_t i = 0; moved && i < ARRAY_SIZE(stub_endings); i++) {
		const uint8_t *ending = memmem(moved, size - (size_t)(moved - code),
					       stub_endings[i].bytes, stub_endings[i].length);

		if (ending) {
			*address = stub->address + (uint64_t)(ending - code);
			return 0;
		}
	}
	return error_set(err, "ttop does not know this kernel's return_to_handler");
}

static int describe_breakpoint(const struct kallsyms *symbols, struct perf_event_attr *attr,
			       struct error *err)
{
	struct kernel_types *types = kernel_types_load(err);
	uint64_t address = 0;

	if (!types)
		return error_set(err, "the kernel lacks CONFIG_DEBUG_INFO_BTF, which tells what "
				      "its functions can return");
	kernel_types_free(types);
	if (find_ending(symbols, &address, err))
		return -1;
	*attr = (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_type = PERF_SAMPLE_REGS_INTR,
		.sample_regs_intr = 1 << PERF_REG_X86_AX | 1 << PERF_REG_X86_DI,
	};
	return 0;
}

#else

static int describe_breakpoint(const struct kallsyms *symbols, struct perf_event_attr *attr,
			       struct error *err)
{
	return error_set(err, "ttop reads what kernel functions return only on x86-64");
}

#endif

static int explain_refusal(int cause, struct error *err)
{
	if (cause == ENOSPC)
		return error_set(err, "all hardware breakpoints are in use, by a debugger or by "
				      "watchpoints");
	return error_set(err, "the kernel refuses a hardware breakpoint (%s)", errno_text(cause));
}

int why_check_returns(struct error *err)
{
	struct kallsyms *symbols = kallsyms_load();
	struct perf_event_attr attr;
	int result = describe_breakpoint(symbols, &attr, err);

	kallsyms_free(symbols);
	if (result)
		return -1;
	attr.disabled = 1;

	int fd = perf_event_open(&attr, 0, -1, -1);

	return fd < 0 ? explain_refusal(errno, err) : close(fd);
}

/* Only traced threads run through the stub, so a breakpoint on every CPU costs others nothing. */
struct perf_channel *returns_open(struct engine *engine, const struct kallsyms *symbols,
				  const struct perf_channel_options *options, struct error *err)
{
	struct perf_watch_options breakpoint = { .scope = PERF_SCOPE_CPUS,
						 .what = "the returns of kernel functions" };

	if (describe_breakpoint(symbols, &breakpoint.attr, err))
		return NULL;

	struct perf_channel *channel = perf_channel_open(engine, options, err);

	if (!channel || perf_watch_open(channel, &breakpoint, err))
		return channel;
	explain_refusal(errno, err);
	perf_channel_close(channel);
	return NULL;
}
