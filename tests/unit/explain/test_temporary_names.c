#include "src/explain/diff/temporary_names.h"
#include "tests/support/unit.h"

static bool match(const char *good, const char *bad)
{
	struct map good_ids = { 0 }, bad_ids = { 0 };
	uint64_t keys[SIDE_COUNT];
	struct name_use uses[] = { { good, SIDE_GOOD, false, &keys[SIDE_GOOD] },
				   { bad, SIDE_BAD, false, &keys[SIDE_BAD] } };

	map_put(&good_ids, 812, keys);
	map_put(&bad_ids, 4711, keys);
	names_match_temporary(uses, SIDE_COUNT, (const struct map *[]){ &good_ids, &bad_ids });
	map_free(&good_ids, NULL);
	map_free(&bad_ids, NULL);
	return keys[SIDE_GOOD] == keys[SIDE_BAD];
}

static void made_up_names_match(void **state)
{
	static const char *const pairs[][2] = {
		{ "/tmp/ccXa7qP2.s", "/tmp/ccreader.s" },
		{ "/tmp/tmpabode_it/in/a", "/tmp/tmpedifice_/in/a" },
		{ "/run/app-812.pid", "/run/app-4711.pid" },
		{ "/proc/1/fd/3", "/proc/22/fd/14" },
		{ "/tmp/go-build1234567/b001", "/tmp/go-build98765/b001" },
		{ "/tmp/pytest-of-a/pytest-9/x", "/tmp/pytest-of-a/pytest-10/x" },
		{ "/var/log/a-2026-03-01T14:02.log", "/var/log/a-2026-11-30T09:02.log" },
		{ "/x/objects/ab/0123abcdef", "/x/objects/07/fedcba9876" },
		{ "/x/3f2a9c1e-1111-4abc-beef-0123456789ab",
		  "/x/99fe01d2-aaaa-4000-8a1b-ba9876543210" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (!match(pairs[i][0], pairs[i][1]))
			fail_msg("%s is not %s", pairs[i][0], pairs[i][1]);
}

static void chosen_names_differ(void **state)
{
	static const char *const pairs[][2] = {
		{ "/tmp/x/server.conf", "/tmp/x/client.conf" },
		{ "/tmp/Xa7qP2/a.conf", "/tmp/k9ZZe1/b.conf" },
		{ "/tmp/ccXa7qP2.s", "/tmp/ccXa9qP2.o" },
		{ "/lib/libssl.so.1", "/lib/libssl.so.3" },
		{ "/lib/python3.11/os.py", "/lib/python3.12/os.py" },
		{ "/srv/shard-1/data", "/srv/shard-2/data" },
		{ "/app/UserService.class", "/app/MailService.class" },
		{ "/app/AbstractUserServiceImpl", "/app/AbstractMailServiceImpl" },
		{ "/dev/nvme0n1p1", "/dev/nvme0n1p2" },
		{ "/etc/app/db/conf", "/etc/app/ca/conf" },
		{ "/a", "/a/b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (match(pairs[i][0], pairs[i][1]))
			fail_msg("%s is taken for %s", pairs[i][0], pairs[i][1]);
}

static void nearly_all_names_of_mkstemp_match(void **state)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	unsigned int seed = 1;
	int missed = 0;

	for (int round = 0; round < 10000; round++) {
		char names[SIDE_COUNT][32] = { "/srv/out.XXXXXX", "/srv/out.XXXXXX" };

		for (enum side side = 0; side < SIDE_COUNT; side++)
			for (size_t i = strlen("/srv/out."); names[side][i]; i++)
				names[side][i] = alphabet[rand_r(&seed) % (sizeof(alphabet) - 1)];
		missed += !match(names[SIDE_GOOD], names[SIDE_BAD]);
	}
	assert_in_range(missed, 0, 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(made_up_names_match),
		cmocka_unit_test(chosen_names_differ),
		cmocka_unit_test(nearly_all_names_of_mkstemp_match),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
