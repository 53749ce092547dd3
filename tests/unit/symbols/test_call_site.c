/* Which line of a callchain counts as the program's own. */
#include "tests/support/unit.h"
#include <ttop/callchain/stack.h>

#define PYTHON "/opt/py/bin/python3.12"
#define STANDARD "/opt/py/lib/python3.12/"
#define PACKAGES "/srv/venv/lib64/python3.12/site-packages/"
#define JVM "/opt/jdk/lib/server/libjvm.so"

struct line {
	enum language language;
	const char *object, *symbol, *file;
};

/* clang-format off */
#define NATIVE(object, symbol, file) { LANGUAGE_NONE, object, symbol, file }
#define IN_PYTHON(symbol, file) { LANGUAGE_PYTHON, PYTHON, symbol, file }
#define IN_JAVA(symbol) { LANGUAGE_JAVA, JVM, symbol, "Any.java" }
#define OPEN NATIVE("/usr/lib/libc.so.6", "open", "open64.c")
#define EVAL NATIVE(PYTHON, "_PyEval_EvalFrameDefault", "ceval.c")
/* clang-format on */

static const char *call_site_of(const struct line *lines, size_t count)
{
	struct intern_cache cache = { 0 };
	struct frame frames[8] = { 0 };
	struct stack_line site;

	for (size_t i = 0; i < count; i++)
		frames[i].location = location_alloc_named(&(struct location){
			.object = lines[i].object,
			.language = (uint8_t)lines[i].language,
			.names = &(struct location_name){ lines[i].symbol, lines[i].file, 1 },
			.name_count = 1 });

	const struct stack *stack = stack_intern(&cache, frames, count, STACK_COMPLETE);

	assert_true(stack_call_site(stack, false, &site));

	const char *symbol = lines[site.frame - stack->frames].symbol;

	for (size_t i = 0; i < count; i++)
		shared_put(frames[i].location);
	intern_free(&cache);
	return symbol;
}

#define assert_call_site(symbol, ...)                                                  \
	do {                                                                           \
		const struct line lines_[] = { __VA_ARGS__ };                          \
		assert_string_equal(call_site_of(lines_, ARRAY_SIZE(lines_)), symbol); \
	} while (0)

static void test_python_own_code_comes_before_libraries(void **state)
{
	assert_call_site("load", OPEN, EVAL, IN_PYTHON("Path.open", STANDARD "pathlib.py"),
			 IN_PYTHON("parse", PACKAGES "yaml/io.py"), IN_PYTHON("load", "app.py"),
			 IN_PYTHON("<module>", "app.py"));
	assert_call_site("<module>", OPEN, IN_PYTHON("_find", "<frozen importlib._bootstrap>"),
			 IN_PYTHON("get", "/usr/lib/python3/dist-packages/requests/api.py"),
			 IN_PYTHON("<module>", "/usr/local/bin/backup.py"));
	assert_call_site("mine", OPEN, IN_PYTHON("mine", "/srv/lib/python/tool.py"),
			 IN_PYTHON("<module>", "<string>"));
}

static void test_python_without_own_code(void **state)
{
	assert_call_site("read", OPEN, EVAL, IN_PYTHON("Path.open", STANDARD "pathlib.py"),
			 IN_PYTHON("read", PACKAGES "tool/config.py"),
			 IN_PYTHON("main", PACKAGES "tool/cli.py"),
			 IN_PYTHON("<module>", "/srv/venv/bin/tool"));
	assert_call_site("<module>", OPEN, IN_PYTHON("Path.open", STANDARD "pathlib.py"),
			 IN_PYTHON("<module>", "/usr/bin/tool"));
	assert_call_site("send_head", OPEN, EVAL, IN_PYTHON("send_head", STANDARD "http/server.py"),
			 IN_PYTHON("_run_code", "<frozen runpy>"));
}

static void test_only_the_programs_own_extension_counts(void **state)
{
	assert_call_site("fetch", OPEN, NATIVE("/srv/app/fast.so", "fetch", "fast.c"), EVAL,
			 IN_PYTHON("main", "/srv/app/app.py"));
	assert_call_site(
		"main", OPEN,
		NATIVE(STANDARD "lib-dynload/_socket.so", "sock_connect", "socketmodule.c"), EVAL,
		IN_PYTHON("main", "/srv/app/app.py"));
}

static void test_a_static_glibc_with_cancellation_helpers(void **state)
{
	assert_call_site("load", NATIVE("/app", "__internal_syscall_cancel", NULL),
			 NATIVE("/app", "__syscall_cancel", NULL), NATIVE("/app", "open", NULL),
			 NATIVE("/app", "load", NULL), NATIVE("/app", "main", NULL));
}

static void test_java(void **state)
{
	assert_call_site("javalin.Config.load", OPEN,
			 NATIVE("/opt/jdk/lib/libjava.so", "handleOpen", "io_util_md.c"),
			 IN_JAVA("java.io.FileInputStream.open0"), IN_JAVA(NULL), IN_JAVA("[stub]"),
			 IN_JAVA("shop.Main$$Lambda$1/0x01.run"), IN_JAVA("javalin.Config.load"),
			 IN_JAVA("shop.Main.main"));
	assert_call_site("sun.nio.ch.Net.poll", OPEN, IN_JAVA("sun.nio.ch.Net.poll"),
			 IN_JAVA("java.lang.Thread.run"));
}

static void test_a_statically_linked_library_is_passed_over(void **state)
{
	assert_call_site("load", NATIVE("/app", "fopen", NULL), NATIVE("/app", "load", "app.c"));
	assert_call_site("sqlite3_open", OPEN, NATIVE("/libsqlite3.so", "sqlite3_open", NULL),
			 NATIVE("/app", "load", "app.c"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_python_own_code_comes_before_libraries),
		cmocka_unit_test(test_python_without_own_code),
		cmocka_unit_test(test_only_the_programs_own_extension_counts),
		cmocka_unit_test(test_a_static_glibc_with_cancellation_helpers),
		cmocka_unit_test(test_java),
		cmocka_unit_test(test_a_statically_linked_library_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
