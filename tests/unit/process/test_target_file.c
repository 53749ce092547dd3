#include "tests/support/unit.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

static void test_a_write_lease_is_left_alone(void **state)
{
	char path[] = "/tmp/ttop-test-XXXXXX";
	struct buffer text = { 0 };
	int fd = mkstemp(path);

	signal(SIGIO, SIG_IGN);
	file_write_all(fd, "leased", 6);
	assert_int_equal(fcntl(fd, F_SETLEASE, F_WRLCK), 0);
	assert_int_equal(target_file_open(getpid(), path), -1);
	assert_int_equal(errno, EWOULDBLOCK);
	assert_int_equal(fcntl(fd, F_GETLEASE), F_WRLCK);

	assert_int_equal(fcntl(fd, F_SETLEASE, F_UNLCK), 0);
	assert_int_equal(fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }), 0);
	assert_int_equal(target_file_read(&text, 6, getpid(), path), 0);
	assert_string_equal(text.data, "leased");
	assert_int_equal(target_file_read(&text, 5, getpid(), path), -1);
	assert_int_equal(errno, EFBIG);
	buffer_free(&text);
	close(fd);
	unlink(path);
}

static void test_only_regular_files_are_opened(void **state)
{
	assert_int_equal(target_file_open(0, "/dev/null"), -1);
	assert_int_equal(errno, ENOEXEC);
	assert_int_equal(target_file_open(getpid(), "/absent/file"), -1);
	assert_int_equal(errno, ENOENT);
}

static void test_a_mapping_is_reached_by_its_plainest_path(void **state)
{
	char path[] = "/tmp/ttop-test-XXXXXX";
	int fd = mkstemp(path);
	void *mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct mapping_record record = { (uintptr_t)mapped, getpagesize(), .path = path };
	char *reached = target_mapping_path(getpid(), &record);

	assert_string_equal(reached, path);
	free(reached);
	unlink(path);
	assert_null(target_file_path(getpid(), path));
	reached = target_mapping_path(getpid(), &record);
	if (reached)
		assert_contains(reached, "/map_files/");
	free(reached);
	munmap(mapped, 1);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_write_lease_is_left_alone),
		cmocka_unit_test(test_only_regular_files_are_opened),
		cmocka_unit_test(test_a_mapping_is_reached_by_its_plainest_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
