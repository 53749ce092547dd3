#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <ttop/formats/saved_file.h>
#include <unistd.h>

#include "tests/support/unit.h"

static int enter_directory(void **state)
{
	*state = strdup("/tmp/ttop-test-XXXXXX");
	return !mkdtemp(*state) || chdir(*state);
}

/* Fails if a temporary file was left. */
static int leave_directory(void **state)
{
	unlink("file");
	unlink("victim");

	int result = rmdir(*state);

	free(*state);
	return result;
}

static int save(const char *path, const char *text, bool replace, struct error *err)
{
	struct saved_file file;

	if (saved_file_begin(&file, path, replace, err))
		return -1;
	buffer_add_text(&file.output.pending, text);
	return saved_file_commit(&file, err);
}

static void assert_holds(const char *path, const char *text)
{
	struct buffer content = { 0 };

	assert_int_equal(file_read(&content, KIB, "%s", path), 0);
	assert_string_equal(content.data, text);
	buffer_free(&content);
}

static void an_existing_file_is_replaced_only_on_request(void **state)
{
	struct stat status;
	struct error err;

	assert_int_equal(save("file", "one", false, &err), 0);
	assert_true(!stat("file", &status) && (status.st_mode & 07777) == 0600);
	assert_true(save("file", "two", false, &err) && errno == EEXIST);
	assert_holds("file", "one");
	assert_int_equal(save("file", "two", true, &err), 0);
	assert_holds("file", "two");
}

static void a_planted_link_is_never_followed(void **state)
{
	struct saved_file file;
	struct error err;

	assert_int_equal(save("victim", "precious", false, &err), 0);
	assert_int_equal(saved_file_begin(&file, "file", false, &err), 0);
	assert_int_equal(symlink("victim", "file"), 0);
	assert_true(saved_file_commit(&file, &err) && errno == EEXIST);
	assert_int_equal(save("file", "snapshot", true, &err), 0);
	assert_holds("file", "snapshot");
	assert_holds("victim", "precious");
}

static void a_failed_write_leaves_the_old_file(void **state)
{
	struct rlimit before;
	struct error err;

	assert_int_equal(save("file", "old", false, &err), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, before.rlim_max });

	int result = save("file", "far too long", true, &err);

	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(result, -1);
	assert_contains(err.text, "Free some space");
	assert_holds("file", "old");
}

/* leave_directory() looks for what was left. */
static void a_save_that_is_killed_leaves_nothing(void **state)
{
	struct saved_file file;
	struct error err;
	int status, probe = open(".", O_TMPFILE | O_WRONLY, 0600);

	if (probe < 0)
		skip();
	close(probe);
	if (!fork()) {
		if (!saved_file_begin(&file, "file", false, &err))
			raise(SIGKILL);
		_exit(1);
	}
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(an_existing_file_is_replaced_only_on_request,
						enter_directory, leave_directory),
		cmocka_unit_test_setup_teardown(a_planted_link_is_never_followed, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(a_failed_write_leaves_the_old_file, enter_directory,
						leave_directory),
		cmocka_unit_test_setup_teardown(a_save_that_is_killed_leaves_nothing,
						enter_directory, leave_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
