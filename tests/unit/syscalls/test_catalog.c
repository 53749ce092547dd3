#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "src/sources/syscalls/catalog/selection.h"
#include "tests/support/unit.h"

struct fixture {
	struct catalog catalog;
	struct call_rules rules;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xnew(struct fixture);

	catalog_init(&fixture->catalog);
	return 0;
}

static int tear_down(void **state)
{
	catalog_free(&((struct fixture *)*state)->catalog);
	free(*state);
	return 0;
}

#define CALL(name, signature) #name,
static const char *const described[] = {
#include "src/sources/syscalls/catalog/calls.def"
};

static void descriptions_are_sorted(void **state)
{
	for (size_t i = 1; i < ARRAY_SIZE(described); i++)
		assert_true(strcmp(described[i - 1], described[i]) < 0);
}

static void every_argument_has_a_known_type(void **state)
{
	struct catalog *catalog = &((struct fixture *)*state)->catalog;

	for (int index = 0; index < 2 * (PLANNED_NUMBERS - 1); index++) {
		const struct syscall *call = catalog->planned[index % 2][index / 2];

		for (int i = 0; call && i < call->argument_count; i++)
			if (!strcmp(call->arguments[i].type->name, "unknown"))
				fail_msg("%s: %s", call->name, call->arguments[i].name);
	}
}

/* Numbers that Linux reserves, or no longer implements, have nothing to describe. */
static void every_named_call_is_described(void **state)
{
	static const char retired[] = " create_module get_kernel_syms query_module nfsservctl "
				      "getpmsg putpmsg afs_syscall "
				      "tuxcall security epoll_ctl_old epoll_wait_old vserver break "
				      "stty gtty ftime prof lock "
				      "mpx ulimit profil idle vm86old vm86 bdflush ";
	struct catalog *catalog = &((struct fixture *)*state)->catalog;

	for (int index = 0; index < 2 * (PLANNED_NUMBERS - 1); index++) {
		const struct syscall *call = catalog->planned[index % 2][index / 2];
		char word[64];

		if (!call || strcmp(call->arguments[0].name, "arg0"))
			continue;
		snprintf(word, sizeof(word), " %s ", call->name);
		assert_contains(retired, word);
	}
}

static void numbers_without_names_are_bounded(void **state)
{
	struct catalog *catalog = &((struct fixture *)*state)->catalog;

	assert_string_equal(catalog_find(catalog, false, SYS_openat)->name, "openat");
	assert_string_equal(catalog_find(catalog, false, -7)->name, "syscall_-7");
	for (int number = 5000; number < 6000; number++)
		catalog_find(catalog, false, number);
	assert_string_equal(catalog_find(catalog, false, 7000)->name, "syscall_other");
	assert_string_equal(catalog_find(catalog, false, 5000)->name, "syscall_5000");
}

static void a_learnt_call_replaces_only_a_number(void **state)
{
	struct catalog *catalog = &((struct fixture *)*state)->catalog;

	assert_false(catalog_find(catalog, false, 900)->known);
	catalog_add(catalog, 900, "novel", "dfd:dirfd where:path ");
	catalog_add(catalog, SYS_read, "other", "");
	assert_int_equal(catalog_find_name(catalog, "novel")->path, 1);
	assert_string_equal(catalog_find(catalog, false, SYS_read)->name, "read");
}

static const struct call_plan *plan_for(struct fixture *fixture, const char *list, int number)
{
	struct syscalls_config config = { 0 };
	struct error err;

	assert_int_equal(syscalls_config_add_calls(&config, list, &err), 0);
	assert_int_equal(selection_check(&config, &fixture->catalog, &err), 0);
	selection_make_rules(&fixture->rules, &config, &fixture->catalog, &(struct switches){ 0 });
	syscalls_config_free(&config);
	return rules_plan(&fixture->rules, false, number);
}

static void classes_hold_the_right_calls(void **state)
{
	static const struct {
		const char *list;
		int inside, outside;
	} cases[] = {
		{ "%file", SYS_renameat2, SYS_read },
		{ "%desc", SYS_socket, SYS_chdir },
		{ "%net", SYS_recvmmsg, SYS_read },
		{ "network", SYS_setsockopt, SYS_write },
		{ "%process", SYS_wait4, SYS_getpid },
		{ "%signal", SYS_sigaltstack, SYS_exit },
		{ "%ipc", SYS_shmget, SYS_mmap },
		{ "%memory", SYS_mprotect, SYS_shmget },
		{ "%creds", SYS_setresuid, SYS_setpgid },
		{ "%clock", SYS_clock_gettime, SYS_clock_nanosleep },
		{ "%%stat", SYS_statx, SYS_statfs },
		{ "!read,write", 9000, SYS_write },
		{ "all,!read", SYS_write, SYS_read },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!(plan_for(*state, cases[i].list, cases[i].inside)->flags & PLAN_SELECTED) ||
		    plan_for(*state, cases[i].list, cases[i].outside)->flags & PLAN_SELECTED)
			fail_msg("%s", cases[i].list);
}

static void only_harmless_failures_are_routine(void **state)
{
	assert_true(plan_is_routine(plan_for(*state, "all", SYS_recvfrom), 0, EAGAIN));
	assert_true(plan_is_routine(plan_for(*state, "all", SYS_futex), 0, EINTR));
	assert_true(plan_is_routine(plan_for(*state, "all", SYS_ioctl), TCGETS, ENOTTY));
	assert_false(plan_is_routine(plan_for(*state, "all", SYS_ioctl), 0x4c00, ENOTTY));
	assert_false(plan_is_routine(plan_for(*state, "all", SYS_clone), 0, EAGAIN));
	assert_false(plan_is_routine(plan_for(*state, "all", SYS_connect), 0, EAGAIN));
	assert_false(plan_is_routine(plan_for(*state, "all", SYS_connect), 0, ETIMEDOUT));
	assert_false(plan_is_routine(plan_for(*state, "all", SYS_read), 0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(descriptions_are_sorted),
		cmocka_unit_test(every_argument_has_a_known_type),
		cmocka_unit_test(every_named_call_is_described),
		cmocka_unit_test(numbers_without_names_are_bounded),
		cmocka_unit_test(a_learnt_call_replaces_only_a_number),
		cmocka_unit_test(classes_hold_the_right_calls),
		cmocka_unit_test(only_harmless_failures_are_routine),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
