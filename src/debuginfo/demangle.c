#include <ttop/base/buffer.h>
#include <ttop/base/memory.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/debuginfo/naming.h>

#ifdef HAVE_IBERTY

#define HAVE_DECL_BASENAME 1
#ifdef LACKS_LIBIBERTY_DIRECTORY
#include <demangle.h>
#else
#include <libiberty/demangle.h>
#endif
#include <setjmp.h>

/* The demangler's use of the stack grows with the name, by up to 200 bytes a character. */
#define MANGLED_MAX (8 * KIB)

struct output {
	struct buffer text;
	jmp_buf too_long;
};

/* Back-references let a short name expand without end. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (output->text.length + length > NAME_LENGTH_MAX)
		longjmp(output->too_long, 1);
	buffer_add(&output->text, text, length);
}

static bool expand(const char *name, int options, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	/* Rust's older names are also valid C++ ones. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
		return true;
	buffer_clear(&output->text);
	/* With its own limit, it refuses every name of more than 1,024 bytes. */
	return cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append, output);
}

static char *demangle_with(const char *name, int options)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;

	/* Neither a version nor the suffix of a clone is part of the name. */
	const char *clone = strstr(name, ".llvm.");
	size_t length = clone ? (size_t)(clone - name) : strcspn(name, "@");

	if (length > MANGLED_MAX)
		return NULL;

	struct output output = { 0 };
	char *bare = xstrndup(name, length);
	char *result = expand(bare, options, &output) ? buffer_take(&output.text) : NULL;

	buffer_free(&output.text);
	free(bare);
	return result;
}

char *demangle(const char *name)
{
	return demangle_with(name, DMGL_NO_OPTS);
}

char *demangle_signature(const char *name)
{
	return demangle_with(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

#else

char *demangle_signature(const char *name)
{
	return NULL;
}

char *demangle(const char *name)
{
	return NULL;
}

#endif
