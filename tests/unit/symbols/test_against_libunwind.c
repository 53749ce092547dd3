/*
 * Stops real programs under ptrace, and unwinds each stop twice: through the cache from a copy of
 * the stack, and with plain libunwind and its own ptrace accessors.
 */
#include "session.h"
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>

#define DEPTH 512
#define COPY_SIZE (512 * KIB)

struct comparison {
	struct symbols *symbols;
	struct map spaces; /* by thread */
	struct map compared;
	size_t stacks, complete, distinct, different;
};

static void read_registers(pid_t tid, struct registers *out)
{
	struct user_regs_struct r;

	assert_int_equal(
		ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &r, sizeof(r) }), 0);
#ifdef __x86_64__
	*out = (struct registers){ ABI_X86_64,
				   { r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp,
				     r.rip, [16] = r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
				     r.r15 } };
#else
	out->abi = ABI_ARM64;
	memcpy(out->value, &r, sizeof(out->value));
#endif
}

/* The last block of the process's memory that was read: a ptrace call for each byte takes long. */
static struct {
	pid_t tid;
	uint64_t address;
	char bytes[512];
} block;

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
		       void *process)
{
	struct iovec from = { (void *)(address & ~(sizeof(block.bytes) - 1)), sizeof(block.bytes) };
	size_t at = address % sizeof(block.bytes);

	if (at + sizeof(*word) > sizeof(block.bytes))
		return _UPT_access_mem(space, address, word, write, process);
	if (block.address != address - at &&
	    process_vm_readv(block.tid, &(struct iovec){ block.bytes, from.iov_len }, 1, &from, 1,
			     0) < 0)
		return -UNW_EINVAL;
	block.address = address - at;
	memcpy(word, block.bytes + at, sizeof(*word));
	return 0;
}

static size_t unwind_plainly(pid_t tid, uint64_t *addresses)
{
	unw_accessors_t accessors = _UPT_accessors;

	accessors.access_mem = read_memory;
	block.tid = tid;
	block.address = 1;

	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	void *process = _UPT_create(tid);
	unw_proc_info_t procedure;
	unw_cursor_t cursor;
	size_t count = 0;

	unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
	assert_int_equal(unw_init_remote(&cursor, space, process), 0);
	/* Where there is no table, both guess, and need not agree. */
	do
		unw_get_reg(&cursor, UNW_REG_IP, &addresses[count++]);
	while (count < DEPTH && !unw_get_proc_info(&cursor, &procedure) &&
	       procedure.end_ip - procedure.start_ip > 1 && unw_step(&cursor) > 0);
	_UPT_destroy(process);
	unw_destroy_addr_space(space);
	return count;
}

static void print_stack(struct symbols *symbols, const struct frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct location *location = named(symbols, frames[i].location);

		print_message("  %" PRIx64 " %s (%s+%" PRIx64 ")\n", frames[i].address,
			      function_of(location), location->object, location->offset);
		shared_put(location);
	}
}

static void compare_stop(struct comparison *run, pid_t tid)
{
	static char copy[COPY_SIZE];
	struct address_space *space = map_get(&run->spaces, tid);
	struct user_stack stack = { .bytes = copy };
	struct frame frames[DEPTH];
	uint64_t plain[DEPTH], hash = 0;
	struct unwinding found = { frames, .max = DEPTH };

	if (!space)
		map_put(&run->spaces, tid,
			space = address_space_alloc(symbols_files(run->symbols), tid));
	load_maps(space, tid);
	read_registers(tid, &stack.registers);

	struct iovec from = { (void *)registers_sp(&stack.registers), sizeof(copy) };
	ssize_t got = process_vm_readv(tid, &(struct iovec){ copy, sizeof(copy) }, 1, &from, 1, 0);

	stack.size = MAX(got, 0);

	unwind_user(run->symbols, space, &stack, &found);

	enum stack_end end = found.end;
	size_t count = found.depth;

	run->stacks++;
	run->complete += end == STACK_COMPLETE;
	for (size_t i = 0; i < count; i++)
		hash = hash_add(hash, frames[i].location->shared.hash);
	if (map_put(&run->compared, hash, run))
		return;

	size_t plain_count = unwind_plainly(tid, plain);
	bool equal = count >= plain_count;

	for (size_t i = 0; equal && i < plain_count; i++)
		equal = frames[i].address == plain[i];
	run->distinct += equal && count == plain_count;
	run->different += !equal;
	if (!equal || end != STACK_COMPLETE) {
		print_message("end %d; libunwind has %zu frames\n", end, plain_count);
		print_stack(run->symbols, frames, count);
	}
}

static void free_space(void *space)
{
	address_space_free(space);
}

static pid_t start_traced(const char *command)
{
	pid_t pid = fork();

	if (!pid) {
		int nothing = open("/dev/null", O_RDWR);

		/* Only this group is waited for: the spawner of parsers is a child too. */
		setpgid(0, 0);
		dup2(nothing, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	ptrace(PTRACE_SETOPTIONS, pid, NULL,
	       PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK |
		       PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC);
	return pid;
}

static bool is_entry(pid_t tid)
{
	struct __ptrace_syscall_info call;

	return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call) > 0 &&
	       call.op == PTRACE_SYSCALL_INFO_ENTRY;
}

/* Stops at each syscall, and from one SIGUSR2 to the next at each instruction. */
static void compare_command(const char *command)
{
	struct comparison run = { .symbols = start_symbols() };
	pid_t first = start_traced(command);
	bool stepping = false;
	int status, result = -1;

	ptrace(PTRACE_SYSCALL, first, NULL, NULL);
	for (pid_t tid; (tid = waitpid(-first, &status, __WALL)) > 0;) {
		long signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;

		if (!signal) {
			result = tid == first ? status : result;
			continue;
		}
		if (signal == (SIGTRAP | 0x80) ? is_entry(tid) : stepping && signal == SIGTRAP)
			compare_stop(&run, tid);
		stepping ^= signal == SIGUSR2;
		if ((signal & 0x7f) == SIGTRAP || signal == SIGSTOP)
			signal = 0;
		ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, tid, NULL, signal);
	}
	map_free(&run.spaces, free_space);
	map_free(&run.compared, NULL);
	symbols_free(run.symbols);
	print_message("%zu stacks, %zu complete, %zu distinct ones equal to their end\n",
		      run.stacks, run.complete, run.distinct);
	if (WIFEXITED(result) && WEXITSTATUS(result) == 127) {
		print_message("a program in \"%s\" is not installed\n", command);
		skip();
	}
	assert_int_equal(result, 0);
	assert_int_equal(run.different, 0);
	assert_in_range(run.distinct, 20, SIZE_MAX);
	assert_in_range(run.complete * 100, run.stacks * 99, SIZE_MAX);
}

static void test_coreutils(void **state)
{
	compare_command("ls -l /usr | sort | head -3; trap : USR1; kill -USR1 $$");
}

static void test_git(void **state)
{
	compare_command("d=$(mktemp -d) && cd $d && git init -q && echo a >a && git add a && "
			"git status && rm -r $d");
}

static void test_gcc(void **state)
{
	compare_command("echo 'int x;' | gcc -O2 -S -x c - -o -");
}

static void test_python(void **state)
{
	compare_command("/usr/bin/python3 -c 'import json, threading; threading.Thread().start()'");
}

static void test_node(void **state)
{
	compare_command("node -e 'require(\"fs\").existsSync(\"/absent\")'");
}

static void test_curl(void **state)
{
	compare_command("curl -sq file:///etc/passwd");
}

static void test_every_instruction(void **state)
{
	compare_command("exec \"$TTOP_BUILD\"/tests/workloads/symbols/stepped");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_coreutils),
		cmocka_unit_test(test_git),
		cmocka_unit_test(test_gcc),
		cmocka_unit_test(test_python),
		cmocka_unit_test(test_node),
		cmocka_unit_test(test_curl),
		cmocka_unit_test(test_every_instruction),
	};

	/* Under emulation the others take more than a quarter of an hour. */
	if (getenv("TTOP_GUEST"))
		cmocka_set_test_filter("test_coreutils");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
