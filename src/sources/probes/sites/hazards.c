#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/debuginfo/code.h>
#include <ttop/process/target_file.h>

#include "hazards.h"

#define LIBRARY_DEPTH_MAX 16
#define LIBRARIES_MAX 256

struct file_facts {
	const char *finding; /* "switches stacks", or NULL */
	bool is_go, is_library, is_libc, loads_code, starts_programs;
	struct name_list libraries; /* paths, or names that were not found */
	unsigned int question;	    /* the last one that saw it */
};

struct question {
	struct hazard_cache *cache;
	struct hazard answer;
	bool about_library;
};

/* @patterns are globs, with a space between them. */
static bool matches(const char *name, const char *patterns)
{
	char *copy = xstrdup(patterns);
	bool found = false;

	for (char *rest = copy, *pattern; !found && (pattern = strsep(&rest, " "));)
		found = !fnmatch(pattern, name, 0);
	free(copy);
	return found;
}

static bool imports(const struct linkage *linkage, const char *pattern)
{
	vector_for_each(name, &linkage->imports)
		if (matches(*name, pattern))
			return true;
	return false;
}

/* The kernel copes with a longjmp() up the stack, but not with one from a stack to another. */
static const char *find_in_code(struct elf_file *file, const struct linkage *linkage)
{
	uint64_t address, size;

	if (elf_file_is_go(file))
		return "is a Go program, which moves and scans its stacks";
	if (imports(linkage, "swapcontext setcontext makecontext") ||
	    (imports(linkage, "*longjmp*") && imports(linkage, "sigaltstack")))
		return "switches stacks";
	if (imports(linkage, "__cxa_throw _Unwind_RaiseException _Unwind_ForcedUnwind") ||
	    elf_file_section(file, ".gcc_except_table", &address, &size))
		return "unwinds its stack for exceptions or panics";
	return code_switches_stacks(file) ? "switches stacks" : NULL;
}

static void read_facts(struct file_facts *facts, struct elf_file *file, const char *path)
{
	struct linkage linkage = { 0 };

	linkage_read(file, &linkage);
	facts->is_go = elf_file_is_go(file);
	facts->is_library = linkage.soname || strstr(path_basename(path), ".so");
	/* The C library holds the means of switching, and uses them only when it is asked to. */
	facts->is_libc = matches(linkage.soname ?: path_basename(path),
				 "libc.* ld-* libpthread.* libgcc_s.*");
	if (!facts->is_libc) {
		facts->finding = find_in_code(file, &linkage);
		facts->loads_code = imports(&linkage, "dlopen dlmopen");
		facts->starts_programs =
			imports(&linkage, "exec[lv]* fexecve posix_spawn posix_spawnp "
					  "system popen syscall");
	}
	vector_for_each(name, &linkage.libraries)
		if (facts->libraries.count < LIBRARIES_MAX)
			vector_push(&facts->libraries,
				    library_find(*name, linkage.search_path, path) ?:
										     xstrdup(*name));
	linkage_free(&linkage);
}

/* NULL if it is no ELF file that can be read. */
static struct file_facts *facts_of(struct hazard_cache *cache, const char *path)
{
	struct error ignored;
	struct stat status;

	if (!strchr(path, '/') || stat(path, &status))
		return NULL;

	uint64_t key = hash_add(
		hash_add(hash_bytes(&status.st_ctim, sizeof(status.st_ctim)), status.st_dev),
		status.st_ino);
	struct file_facts *facts = map_get(&cache->files, key);
	struct elf_file *file = facts ? NULL : elf_file_open(path, target_file_open, &ignored);

	if (file) {
		facts = xnew(struct file_facts);
		read_facts(facts, file, path);
		map_put(&cache->files, key, facts);
		elf_file_close(file);
	}
	return facts;
}

static void raise_to(struct question *question, enum hazard_level level, const char *subject,
		     const char *predicate)
{
	struct hazard *answer = &question->answer;

	if (level <= answer->level)
		return;
	answer->level = level;
	snprintf(answer->reason, sizeof(answer->reason), "%.200s %s", subject, predicate);
}

static void examine(struct question *question, const char *path, int depth)
{
	if (question->answer.level == HAZARD_FOUND)
		return;

	struct file_facts *facts = facts_of(question->cache, path);

	if (!facts) {
		raise_to(question, HAZARD_POSSIBLE, path, "could not be examined");
		return;
	}
	if (facts->question == question->cache->question)
		return;
	facts->question = question->cache->question;
	question->answer.is_go = facts->is_go;
	if (facts->finding)
		raise_to(question, HAZARD_FOUND, path, facts->finding);
	if (facts->loads_code)
		raise_to(question, HAZARD_POSSIBLE, path, "loads code as it runs");
	if (facts->starts_programs && question->about_library)
		raise_to(question, HAZARD_POSSIBLE, path, "starts other programs");
	vector_for_each(library, &facts->libraries)
		if (depth)
			examine(question, *library, depth - 1);
}

static void examine_process(struct question *question, pid_t pid, const char *path)
{
	struct probe_choices mapped = { 0 };
	bool generates_code = binaries_mapped(pid, &mapped), runs_it = question->about_library;

	vector_for_each(file, &mapped)
		runs_it = runs_it || is_same_file(file->text, path);
	vector_for_each(file, &mapped)
		if (runs_it)
			examine(question, file->text, 0);
	if (runs_it && generates_code)
		raise_to(question, HAZARD_FOUND, "the target", "runs code that it generates");
	probe_choices_free(&mapped);
}

struct hazard hazard_find(struct hazard_cache *cache, const struct probed_programs *programs,
			  const char *path, const char *function)
{
	const struct file_facts *own = facts_of(cache, path);
	struct question question = { cache, .about_library = own && own->is_library };

	cache->question++;
	if (own && own->is_libc && function &&
	    matches(function, "*@(setjmp|context|vfork|clone|dl?(m)open|dl?(v)sym|backtrace)*"))
		raise_to(&question, HAZARD_FOUND, function, "uses its own return address");
	examine(&question, path, LIBRARY_DEPTH_MAX);
	if (question.about_library && programs->command) {
		char *command = program_find(programs->command);

		examine(&question, command ?: programs->command, LIBRARY_DEPTH_MAX);
		free(command);
	}
	vector_for_each(pid, &programs->pids)
		examine_process(&question, *pid, path);
	if (question.about_library && programs->any)
		raise_to(&question, HAZARD_POSSIBLE, path, "serves any program");
	return question.answer;
}

static void free_facts(void *facts)
{
	name_list_free(&((struct file_facts *)facts)->libraries);
	free(facts);
}

void hazard_cache_free(struct hazard_cache *cache)
{
	map_free(&cache->files, free_facts);
}
