/* Which line of a callchain is the program's own. */
#include <ctype.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>

/* Whose code a line is. A later one makes a better call site. */
enum author {
	AUTHOR_RUNTIME,
	AUTHOR_STANDARD_LIBRARY,
	AUTHOR_LAUNCHER,
	AUTHOR_PACKAGE,
	AUTHOR_PROGRAM,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (starts_with(text, *prefixes))
			return true;
	return false;
}

static bool follows_syscall(const struct location *location)
{
	const struct location_code *code = location_is_named(location) ? location->code : NULL;
	bool is_arm64 = code && code->abi == ABI_ARM64;
	size_t size = is_arm64 ? 4 : 2;

	return code && code->before >= size &&
	       !memcmp(code->bytes + code->before - size, is_arm64 ? "\x01\0\0\xd4" : "\x0f\x05",
		       size);
}

/* Machine code that only passes a request on, in the C library or a language's standard one. */
static bool is_runtime(const struct stack_line *line)
{
	static const char *const objects[] = { "libc.so",  "libc-2", "libpthread", "libdl",
					       "ld-linux", "ld-2",   "ld-musl",	   "libstdc++",
					       "libc++",   "[vdso]", NULL };
	static const char *const symbols[] = { "__libc_",   "__GI_",
					       "_IO_",	    "syscall.",
					       "runtime.",  "runtime/",
					       "internal/", "os.",
					       "net.",	    "std::",
					       "core::",    "<std::",
					       "<core::",   "golang.org/x/sys/",
					       NULL };
	const char *object = line->frame->location->object, *file = line->name->file;

	return (object && starts_with_any(path_basename(object), objects)) ||
	       starts_with_any(line->name->symbol, symbols) ||
	       (!file && follows_syscall(line->frame->location)) ||
	       (line->name->inlined && file && starts_with(file, "/usr/include/"));
}

/* From glibc 2.41, open() and the like leave the syscall to these. */
static bool is_cancellation_helper(const struct stack_line *line)
{
	static const char *const symbols[] = { "__syscall_cancel", "__internal_syscall_cancel",
					       NULL };

	return starts_with_any(line->name->symbol, symbols);
}

/* Below "lib/python3.11/", "lib64/python3.13t/" or "lib/python311.zip/". */
static bool is_in_python_library(const char *file)
{
	for (const char *at = file; (at = strstr(at, "/lib")); at++) {
		const char *rest = at + (starts_with(at, "/lib64") ? 6 : 4);

		if (starts_with(rest, "/python") && isdigit((unsigned char)rest[7]))
			return true;
	}
	return false;
}

static enum author author_of_python(const struct location_name *name)
{
	const char *file = name->file, *base = path_basename(file);

	if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
		return AUTHOR_PACKAGE;
	if (starts_with(file, "<frozen ") || is_in_python_library(file))
		return AUTHOR_STANDARD_LIBRARY;
	/* An installed program is a package, and its command only calls that. */
	if (!strcmp(name->symbol, "<module>") && base - file >= 4 &&
	    starts_with(base - 4, "bin/") && !strstr(base, ".py"))
		return AUTHOR_LAUNCHER;
	return AUTHOR_PROGRAM;
}

static enum author author_of_java(const struct location_name *name)
{
	static const char *const packages[] = { "java.",    "javax.",  "jdk.",	 "sun.",
						"com.sun.", "kotlin.", "scala.", NULL };

	/* A JVM stub, or the class that it makes for a lambda, which only calls the body. */
	if (name->symbol[0] == '[' || strstr(name->symbol, "$$Lambda"))
		return AUTHOR_RUNTIME;
	return starts_with_any(name->symbol, packages) ? AUTHOR_STANDARD_LIBRARY : AUTHOR_PROGRAM;
}

/* A runtime, its modules and installed extensions lie in such directories, wherever the prefix. */
static bool is_installed(const char *object)
{
	return strstr(object, "/lib/") || strstr(object, "/lib64/") || strstr(object, "/bin/");
}

/* For a callchain with lines of a language that the file @runtime runs. */
static enum author author_of(const struct stack_line *line, const char *runtime)
{
	const struct location *location = line->frame->location;
	const char *object = location->object;

	if (location->kernel || !line->name->symbol)
		return AUTHOR_RUNTIME;
	if (location->language == LANGUAGE_JAVA)
		return author_of_java(line->name);
	if (!line->name->file)
		return AUTHOR_RUNTIME;
	if (location->language == LANGUAGE_PYTHON)
		return author_of_python(line->name);
	return !object || !strcmp(object, runtime) || is_installed(object) || is_runtime(line) ?
		       AUTHOR_RUNTIME :
		       AUTHOR_PROGRAM;
}

const struct location *stack_find_language(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i].location->language)
			return stack->frames[i].location;
	return NULL;
}

static bool find_in_language(const struct stack *stack, bool is_callee, struct stack_line *line)
{
	const struct location *managed = stack_find_language(stack);
	enum author best = AUTHOR_RUNTIME;

	for (struct stack_line at = { 0 };
	     managed && best != AUTHOR_PROGRAM && stack_next_line(stack, &at); is_callee = false) {
		enum author author =
			is_callee ? AUTHOR_RUNTIME : author_of(&at, managed->object ?: "");

		if (author > best) {
			best = author;
			*line = at;
		}
	}
	return best != AUTHOR_RUNTIME;
}

/* What is linked into a program statically mostly comes without lines, unlike its own code. */
static void skip_linked_libraries(const struct stack *stack, struct stack_line *line)
{
	const char *object = line->frame->location->object;
	struct stack_line at = *line;

	while (!at.name->file)
		if (!object || !stack_next_line(stack, &at) || !at.frame->location->object ||
		    strcmp(at.frame->location->object, object))
			return;
	if (!is_runtime(&at))
		*line = at;
}

bool stack_call_site(const struct stack *stack, bool is_callee, struct stack_line *line)
{
	struct stack_line at = { 0 };
	size_t user_frames = 0, kernel_frames = 0;

	if (find_in_language(stack, is_callee, line))
		return true;
	/* Failing the program's own code: the caller of the innermost function, user code first. */
	for (; stack_next_line(stack, &at); is_callee = is_cancellation_helper(&at)) {
		bool kernel = at.frame->location->kernel;

		if (!kernel && !is_callee && !is_runtime(&at) && !is_cancellation_helper(&at)) {
			*line = at;
			skip_linked_libraries(stack, line);
			return true;
		}
		if (!at.name->inlined && ++*(kernel ? &kernel_frames : &user_frames) <= 2)
			*line = at;
	}
	return user_frames || kernel_frames;
}
