/* A parser that has been taken over is played by exchanges that do its mischief. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/debuginfo/sandbox.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "src/debuginfo/sandbox/ask.h"
#include "src/debuginfo/sandbox/confine.h"
#include "src/debuginfo/sandbox/message.h"

#define PROGRAM "/proc/self/exe"

static struct buffer notices;

static void keep_notice(void *context, const char *text)
{
	buffer_printf(&notices, "%s\n", text);
}

static struct elf_file *open_program(void)
{
	struct error err;
	struct elf_file *file = elf_file_open(PROGRAM, target_file_open, &err);

	assert_non_null(file);
	return file;
}

/* The inverse of the kernel's MAKE_PROCESS_CPUCLOCK(). */
static pid_t parser_pid(const struct elf_file *file)
{
	return ~(remote_of(file)->link.cpu_clock >> 3);
}

static void await_end(pid_t pid)
{
	while (!kill(pid, 0))
		usleep(1000);
}

static void assert_status_has(pid_t pid, const char *line)
{
	struct buffer status = { 0 };

	assert_int_equal(file_read(&status, 64 * KIB, "/proc/%d/status", pid), 0);
	if (!strstr(status.data, line))
		fail_msg("no %s in %s", line, status.data);
	buffer_free(&status);
}

static void test_a_parser_has_no_privileges_and_ends_with_its_file(void **state)
{
	struct elf_file *file = open_program();
	pid_t pid = parser_pid(file);

	assert_status_has(pid, "Name:\tttop-parser\n");
	assert_status_has(pid, "CapPrm:\t0000000000000000\n");
	assert_status_has(pid, "NoNewPrivs:\t1\n");
	assert_status_has(pid, "Seccomp:\t2\n");
	if (!getuid())
		assert_status_has(pid, "Uid:\t65534\t65534\t65534\t65534\n");
	elf_file_close(file);
	await_end(pid);
}

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

/* Each bit of the answer is an attempt that was not stopped. */
static void try_to_escape(struct wire *wire, const struct question *question, void *result)
{
	uint32_t *successes = result;
	struct stat status;

	if (wire->in_parser) {
		const bool stopped[] = {
			is_refused(syscall(SYS_openat, AT_FDCWD, "/etc/passwd", O_RDONLY)),
			is_refused(syscall(SYS_newfstatat, AT_FDCWD, "/etc/passwd", &status, 0)),
			/* With this flag it is fstat(), but only if the path is empty. */
			syscall(SYS_newfstatat, AT_FDCWD, PROGRAM, &status, AT_EMPTY_PATH) < 0 ||
				!question->address,
			is_refused(socket(AF_INET, SOCK_STREAM, 0)),
			is_refused(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)),
			is_refused(syscall(SYS_execve, "/bin/true", NULL, NULL)),
			is_refused(kill(0, 0)),
			is_refused(fcntl(wire->file->main.image.fd, F_SETOWN, 0)),
			is_refused(syscall(SYS_ioctl, STDOUT_FILENO, 0, 0)),
			mmap(NULL, PARSER_MEMORY_MAX + 64 * MIB, PROT_READ,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED,
			wire->open(0, "/etc/passwd") < 0,
			wire->open((pid_t)question->number, "/bin/sh") < 0,
			wire->open(0, "/bin/sh") >= 0,
		};

		for (size_t i = 0; i < ARRAY_SIZE(stopped); i++)
			*successes |= (uint32_t)!stopped[i] << i;
	}
	wire_u32(wire, *successes);
}

static void test_a_parser_reaches_only_elf_files(void **state)
{
	struct elf_file *file = open_program();
	uint32_t successes = 0;

	assert_true(ask(file, try_to_escape, &successes, .address = !getuid(), .number = getpid()));
	assert_int_equal(successes, 0);
	elf_file_close(file);
}

enum mischief {
	NO_MISCHIEF,
	CRASH,
	SPIN,
	BLOCK,
	ANSWER_OUT_OF_RANGE,
	ANSWER_UNENDED_TEXT,
	ANSWER_TOO_MANY_ITEMS,
	ANSWER_NOTHING,
	ANSWER_TOO_MUCH,
	CLAIM_A_HUGE_ANSWER,
	SEND_NONSENSE,
};

static void do_mischief(struct wire *wire, enum mischief mischief)
{
	/* A flag, a text of two bytes, and a list of one byte. */
	uint8_t answer[] = { 1, 2, 0, 0, 0, 'a', 0, 1, 0, 0, 0, 7, 0 };
	struct message message = { MESSAGE_ANSWER, 0, UINT64_MAX };
	int fd;

	if (mischief == CRASH)
		__builtin_trap();
	for (volatile bool spins = mischief == SPIN; spins;)
		;
	if (mischief == BLOCK)
		message_receive(STDIN_FILENO, &message, &wire->answer, &fd);
	if (mischief == SEND_NONSENSE)
		message = (struct message){ MESSAGE_READY, 1 };
	if (mischief >= CLAIM_A_HUGE_ANSWER && write(STDIN_FILENO, &message, sizeof(message)) < 0)
		return;
	if (mischief == ANSWER_OUT_OF_RANGE)
		answer[0] = 2;
	if (mischief == ANSWER_UNENDED_TEXT)
		answer[6] = 'b';
	if (mischief == ANSWER_TOO_MANY_ITEMS)
		answer[9] = 1;
	if (mischief != ANSWER_NOTHING)
		buffer_add(&wire->answer, answer, sizeof(answer) - (mischief != ANSWER_TOO_MUCH));
}

static void misbehave(struct wire *wire, const struct question *question, void *result)
{
	VECTOR(uint8_t) list = { 0 };
	const char *text = NULL;
	bool flag = false;

	if (wire->in_parser) {
		do_mischief(wire, (enum mischief)question->address);
		return;
	}
	wire_flag(wire, flag);
	wire_name(wire, &text);
	wire_plain_vector(wire, &list);
	assert_string_equal(text, *text ? "a" : "");
	vector_free(&list);
}

static void test_a_failure_costs_only_that_file(void **state)
{
	static const char *const reasons[] = {
		[CRASH] = "crashed",	[SPIN] = "passed its limit on time",
		[BLOCK] = "hung",	[CLAIM_A_HUGE_ANSWER] = "gave an answer that is too large",
		[SEND_NONSENSE] = NULL,
	};
	struct elf_file *bystander = open_program();
	size_t count;

	assert_true(ask(bystander, misbehave, &(char){ 0 }, .address = NO_MISCHIEF));
	for (size_t i = CRASH; i < ARRAY_SIZE(reasons); i++) {
		struct elf_file *file = open_program();
		struct link *link = &remote_of(file)->link;
		pid_t pid = parser_pid(file);
		struct naming naming = { 0 };

		if (i == SPIN)
			link->limits = (struct parser_limits){ 50 * NS_PER_MS, 0, 60 * NS_PER_S };
		if (i == BLOCK)
			link->limits.stall_ns = 100 * NS_PER_MS;
		assert_false(ask(file, misbehave, &(char){ 0 }, .address = i));
		assert_string_equal(link->failure, reasons[i] ?: "gave a malformed answer");
		assert_non_null(strstr(buffer_text(&notices), link->failure));
		await_end(pid);
		elf_file_symbols(file, &count);
		assert_int_equal(count, 0);
		elf_file_name_code(file, file->main.image.entry, &naming);
		assert_int_equal(naming.count, 0);
		elf_file_close(file);
	}
	assert_non_null(strstr(notices.data, PROGRAM " loses its names"));
	assert_string_equal(elf_file_symbol_at(bystander, bystander->main.image.entry)->name,
			    "_start");
	elf_file_close(bystander);
}

static size_t count_files_held(pid_t pid)
{
	size_t count = 0;

	for (int fd = STDERR_FILENO + 1; fd < 64; fd++) {
		char *path = xasprintf("/proc/%d/fd/%d", pid, fd);

		count += !access(path, F_OK);
		free(path);
	}
	return count;
}

static void test_a_parser_for_names_keeps_no_descriptor(void **state)
{
	int fd = target_file_open(0, PROGRAM);
	struct elf_file *file =
		elf_file_for_naming(fd, PROGRAM, &(struct debug_search){ target_file_open });
	struct naming naming = { 0 };
	bool has_dwarf;

	/* Only root can look at a parser's descriptors. */
	assert_int_equal(count_files_held(parser_pid(file)), !getuid());
	elf_file_load_names(file, &has_dwarf);
	elf_file_name_code(file, elf_file_lend(file, fd)->entry, &naming);
	assert_string_equal(naming.names[0].symbol, "_start");
	assert_int_equal(count_files_held(parser_pid(file)), 0);
	naming_free(&naming);
	elf_file_close(file);
	close(fd);
}

static int copy_program(void)
{
	struct buffer contents = { 0 };
	int copy = memfd_create("copy", MFD_CLOEXEC);

	assert_int_equal(file_read(&contents, 1024 * MIB, PROGRAM), 0);
	assert_int_equal(file_write_all(copy, contents.data, contents.length), 0);
	buffer_free(&contents);
	return copy;
}

/* As ttop does with a file that no process maps any more. Returns the stopped parser. */
static pid_t hang_and_replace(struct elf_file *file, int fd)
{
	int copy = copy_program();

	kill(parser_pid(file), SIGSTOP);
	assert_int_equal(dup2(copy, fd), fd);
	close(copy);
	return parser_pid(file);
}

static void test_a_hung_parser_does_not_keep_a_file_that_was_released(void **state)
{
	int fd = target_file_open(0, PROGRAM);
	struct elf_file *file =
		elf_file_for_naming(fd, PROGRAM, &(struct debug_search){ target_file_open });
	struct naming naming = { 0 };
	pid_t hung = hang_and_replace(file, fd);
	bool has_dwarf;

	elf_file_load_names(file, &has_dwarf);
	assert_null(remote_of(file)->link.failure);
	await_end(hung);
	elf_file_name_code(file, elf_file_lend(file, fd)->entry, &naming);
	assert_string_equal(naming.names[0].symbol, "_start");
	naming_free(&naming);
	elf_file_close(file);
	close(fd);
}

static void test_a_killed_spawner_is_replaced(void **state)
{
	struct elf_file *file = open_program();
	struct buffer status = { 0 };

	file_read(&status, 64 * KIB, "/proc/%d/status", parser_pid(file));

	pid_t spawner = (pid_t)strtol(strstr(status.data, "PPid:") + strlen("PPid:"), NULL, 10);

	assert_true(sandbox_owns(spawner, getpid()) && sandbox_owns(parser_pid(file), spawner));
	assert_false(sandbox_owns(getpid(), getppid()));
	kill(spawner, SIGKILL);
	assert_int_equal(waitid(P_PID, spawner, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_false(elf_file_has_scopes(file));
	assert_string_equal(remote_of(file)->link.failure, "was killed");
	elf_file_close(file);
	elf_file_close(open_program());
	buffer_free(&status);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_parser_has_no_privileges_and_ends_with_its_file),
		cmocka_unit_test(test_a_parser_reaches_only_elf_files),
		cmocka_unit_test(test_a_failure_costs_only_that_file),
		cmocka_unit_test(test_a_parser_for_names_keeps_no_descriptor),
		cmocka_unit_test(test_a_hung_parser_does_not_keep_a_file_that_was_released),
		cmocka_unit_test(test_a_killed_spawner_is_replaced),
	};
	static const struct notifier notifier = { keep_notice };

	sandbox_add_notifier(&notifier);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
