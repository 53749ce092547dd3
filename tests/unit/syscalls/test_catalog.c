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

static size_t choice_depth(const struct copy_rules *copies, uint32_t index)
{
	const struct copy_rule *rule = &copies->rules[index];
	size_t deepest = rule->case_count ? choice_depth(copies, rule->otherwise) + 1 : 0;

	for (size_t i = rule->first_case; i < rule->first_case + rule->case_count; i++) {
		size_t depth = choice_depth(copies, copies->cases[i].rule) + 1;

		assert_true(i == rule->first_case ||
			    copies->cases[i - 1].value < copies->cases[i].value);
		deepest = MAX(deepest, depth);
	}
	return deepest;
}

static void copy_rules_stay_within_what_bpf_follows(void **state)
{
	const struct copy_plan *plan = &((struct fixture *)*state)->catalog.copy_plan;

	assert_true(plan->case_count > 0);
	for (uint32_t index = 1; index <= plan->last_rule; index++) {
		const struct copy_rule *rule = &plan->copies.rules[index];

		assert_true(choice_depth(&plan->copies, index) <= COPY_CHOICE_DEPTH);
		assert_true(rule->selector < CALL_ARGUMENTS);
		assert_true(copy_limit(rule, LARGEST_STRING_SIZE) <= LARGEST_STRING_SIZE + 8);
		for (size_t i = 0; i < COPY_LINKS && rule->links[i].rule; i++) {
			assert_int_equal(choice_depth(&plan->copies, rule->links[i].rule), 0);
			assert_true(rule->links[i].offset + rule->links[i].size <=
				    rule->element_size);
		}
	}
}

static void constants_keep_fields_apart_and_unknown_bits_in_hex(void **state)
{
	static const struct {
		const char *set;
		uint64_t value;
		const char *text;
	} cases[] = {
		{ "prot", 0, "NONE" },
		{ "map", 0x54040022, "PRIVATE|ANONYMOUS|HUGETLB|HUGE_2MB" },
		{ "map", 0x04000001, "SHARED|0x4000000" },
		{ "control_modes", 0xaf, "B38400|CS7|CREAD" },
		{ "control_modes", 0, "B0|CS5" },
		{ "clone", 1ULL << 33 | 1ULL << 62, "INTO_CGROUP|0x4000000000000000" },
		{ "socket_options", 47, "MAX_PACING_RATE" },
		{ "socket_options", 999, "999" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer text = { 0 };

		constants_format_named(&text, cases[i].set, cases[i].value);
		assert_string_equal(buffer_text(&text), cases[i].text);
		buffer_free(&text);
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
		cmocka_unit_test(copy_rules_stay_within_what_bpf_follows),
		cmocka_unit_test(constants_keep_fields_apart_and_unknown_bits_in_hex),
		cmocka_unit_test(numbers_without_names_are_bounded),
		cmocka_unit_test(a_learnt_call_replaces_only_a_number),
		cmocka_unit_test(classes_hold_the_right_calls),
		cmocka_unit_test(only_harmless_failures_are_routine),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
