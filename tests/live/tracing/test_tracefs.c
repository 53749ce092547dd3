/* The real tracefs. Instances are made, but nothing is traced. */
#include "tests/support/unit.h"

#include <event-parse.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <ttop/kernel/cleanup.h>
#include <ttop/kernel/ftrace_instance.h>
#include <unistd.h>

static struct tracing *open_or_skip(void)
{
	struct error err;
	struct tracing *tracing = tracing_open(&err);

	if (!tracing || geteuid()) {
		print_message("tracefs needs root\n");
		tracing_close(tracing);
		skip();
	}
	return tracing;
}

static size_t instances_of(struct tracing *tracing, pid_t pid)
{
	struct name_list names = { 0 };
	char prefix[32];
	size_t count = 0;

	snprintf(prefix, sizeof(prefix), "ttop_%d_", pid);
	assert_int_equal(tracing_list(tracing, "instances", &names), 0);
	vector_for_each(name, &names)
		count += !strncmp(*name, prefix, strlen(prefix));
	name_list_free(&names);
	return count;
}

/* Returns once the child has an instance with an open pipe. */
static pid_t start_instance_holder(void)
{
	pid_t child = fork();
	struct error err;
	int status;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		close(STDERR_FILENO);
		open("/dev/null", O_WRONLY);
		signal(SIGABRT, SIG_DFL);
		crash_install();
		ftrace_instance_open_file(ftrace_instance_create(tracing_open(&err), "test", &err),
					  "per_cpu/cpu0/trace_pipe_raw", O_RDONLY);
		raise(SIGSTOP);
		abort();
	}
	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_true(WIFSTOPPED(status));
	return child;
}

static void reads_formats_without_leaving_a_mount(void **state)
{
	struct buffer before = { 0 }, after = { 0 };
	struct error err;

	file_read(&before, MIB, "/proc/self/mounts");

	struct tracing *tracing = open_or_skip();
	struct tep_handle *formats = tracing_formats_alloc();
	struct tep_event *event =
		tracing_load_format(tracing, formats, "sched", "sched_switch", &err);

	assert_non_null(event);
	assert_non_null(tep_find_field(event, "next_pid"));
	assert_int_equal(event->id, tracing_event_id(tracing, "sched", "sched_switch", &err));
	assert_int_equal(tracing_event_id(tracing, "sched", "absent", &err), -1);
	assert_contains(err.text, "no event sched:absent");
	file_read(&after, MIB, "/proc/self/mounts");
	assert_int_equal(!strstr(before.data, "tracefs"), !strstr(after.data, "tracefs"));
	buffer_free(&before);
	buffer_free(&after);
	tep_free(formats);
	tracing_close(tracing);
}

static void reports_the_kernels_message_and_column(void **state)
{
	static const char file[] = "events/sched/sched_switch/filter";
	static const char line[] = "next_pid == 1 && prev_pid ?? 2";
	struct tracing *tracing = open_or_skip();
	struct tracing_refusal refusal;
	struct error err;
	struct ftrace_instance *instance = ftrace_instance_create(tracing, "test", &err);

	assert_non_null(instance);
	assert_int_equal(ftrace_instance_append(instance, file, line, &refusal, &err), -1);
	assert_string_equal(refusal.message, "Invalid operator");
	assert_in_range(refusal.column, strchr(line, '?') - line, strchr(line, '?') - line + 1);
	assert_int_equal(ftrace_instance_append(instance, "trace_clock", "absent", &refusal, &err),
			 -1);
	assert_string_equal(refusal.message, "");
	assert_int_equal(ftrace_instance_append(instance, file, "a\nb", &refusal, &err), -1);
	assert_contains(err.text, "line break");
	ftrace_instance_destroy(instance);
	assert_int_equal(instances_of(tracing, getpid()), 0);
	tracing_close(tracing);
}

static void a_crash_removes_a_busy_instance(void **state)
{
	struct tracing *tracing = open_or_skip();
	pid_t child = start_instance_holder();

	assert_int_equal(instances_of(tracing, child), 1);
	kill(child, SIGCONT);
	waitpid(child, NULL, 0);
	assert_int_equal(instances_of(tracing, child), 0);
	tracing_close(tracing);
}

static void leftovers_are_only_those_of_the_dead(void **state)
{
	struct tracing *tracing = open_or_skip();
	pid_t child = start_instance_holder();

	assert_int_equal(cleanup_owner_of(tracing, "ttop_mine"), OWNER_FOREIGN);
	assert_int_equal(cleanup_owner_of(tracing, "ttop_1_0123abcdx"), OWNER_FOREIGN);
	/* That pid 1 lives says nothing. */
	assert_int_equal(cleanup_owner_of(tracing, "ttop_1_0123abcd_x"), OWNER_DEAD_TTOP);
	assert_false(cleanup_names_this_process("ttop_1_0123abcd_x"));
	assert_true(cleanup_names_this_process(cleanup_identity(tracing, &(struct error){ 0 })));
	cleanup_leftovers(tracing);
	assert_int_equal(instances_of(tracing, child), 1);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	cleanup_leftovers(tracing);
	assert_int_equal(instances_of(tracing, child), 0);
	tracing_close(tracing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_formats_without_leaving_a_mount),
		cmocka_unit_test(reports_the_kernels_message_and_column),
		cmocka_unit_test(a_crash_removes_a_busy_instance),
		cmocka_unit_test(leftovers_are_only_those_of_the_dead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
