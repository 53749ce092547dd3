#include <ttop/process/target.h>

#include "tests/support/unit.h"

#define ID "4f3c2b1a09d84f3c2b1a09d84f3c2b1a09d84f3c2b1a09d84f3c2b1a09d8beef"

static void cgroups_match_by_whole_components(void **state)
{
	struct target target = { 0 };

	target_set_cgroup(&target, "app/web/");
	assert_true(target_wants_cgroup(&target, "/app/web", 0));
	assert_true(target_wants_cgroup(&target, "/app/web/worker", 0));
	assert_false(target_wants_cgroup(&target, "/app/website", 0));
	assert_false(target_wants_cgroup(&target, NULL, 0));
	target_free(&target);

	target_set_unit(&target, "php8.2-fpm");
	assert_true(target_wants_cgroup(&target, "/system.slice/php8.2-fpm.service/control", 0));
	assert_false(target_wants_cgroup(&target, "/system.slice/my-php8.2-fpm.service", 0));
	target_set_unit(&target, "getty@*");
	assert_true(
		target_wants_cgroup(&target, "/system.slice/getty.slice/getty@tty1.service", 0));
	target_free(&target);
}

static void containers_match_by_the_start_of_their_id(void **state)
{
	struct target target = { .container = xstrdup("4f3c2b") };

	assert_true(target_wants_cgroup(&target, "/system.slice/docker-" ID ".scope", 0));
	assert_true(target_wants_cgroup(&target, "/kubepods/burstable/pod12-ab/" ID "/init", 0));
	assert_false(target_wants_cgroup(&target, "/4f3c2b.slice", 0));
	target_free(&target);
	target.container = xstrdup("web");
	assert_true(target_wants_cgroup(&target, "/lxc.payload.web/init.scope", 0));
	target_free(&target);
}

static void a_long_name_matches_what_the_kernel_keeps_of_it(void **state)
{
	struct target target = { .comm_glob = xstrdup("systemd-journald") };

	assert_true(target_wants_comm(&target, "systemd-journal"));
	assert_false(target_wants_comm(&target, "systemd"));
	target_free(&target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cgroups_match_by_whole_components),
		cmocka_unit_test(containers_match_by_the_start_of_their_id),
		cmocka_unit_test(a_long_name_matches_what_the_kernel_keeps_of_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
