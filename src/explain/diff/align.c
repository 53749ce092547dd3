#include "align.h"

#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/process/task.h>

#include "subjects.h"
#include "temporary_names.h"

/* Directories that play the same part in both runs. */
struct root {
	char *of[SIDE_COUNT]; /* NULL if there is none */
	bool is_shared;	      /* other files lie there too, so only relative paths move with it */
};

enum {
	ROOT_OF_WORK,
	ROOT_OF_PROGRAM,
	ROOT_COUNT
};

struct alignment {
	struct run *runs;
	struct root roots[ROOT_COUNT];
	struct map good_subjects;
	VECTOR(struct name_use) subjects, programs;
};

/* What follows @directory in @path, or NULL if it lies elsewhere. */
static const char *below(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return !strncmp(path, directory, length) && strchr("/", path[length]) ? path + length :
										NULL;
}

static bool is_shared(const char *directory)
{
	return !*directory || matches_any(directory, "/ /tmp /var/tmp /usr /var /etc /root");
}

/* /a/src and /b/src make /a and /b. */
static struct root root_between(const char *good, const char *bad)
{
	if (!good || !bad || !strcmp(good, bad))
		return (struct root){ 0 };

	struct root root = { { xstrdup(good), xstrdup(bad) } };

	for (;;) {
		char *ends[] = { strrchr(root.of[SIDE_GOOD], '/'),
				 strrchr(root.of[SIDE_BAD], '/') };

		if (!ends[0] || !ends[1] || strcmp(ends[0], ends[1]) ||
		    ends[0] == root.of[SIDE_GOOD] || ends[1] == root.of[SIDE_BAD])
			break;
		*ends[0] = *ends[1] = '\0';
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		root.is_shared |= is_shared(root.of[side]);
		root.of[side][strcmp(root.of[side], "/") ? strlen(root.of[side]) : 0] = '\0';
	}
	return root;
}

/* NULL unless the fact's path was relative to a known working directory. */
static const char *working_directory(const struct fact *fact)
{
	const char *directory = event_text(fact->example, "cwd");

	if (!(fact->flags & FACT_RELATIVE) || event_field(fact->example, "fd_path").kind)
		return NULL;
	return directory && *directory == '/' ? directory : NULL;
}

static uint64_t given_path_key(const struct fact *fact)
{
	return hash_text(value_text(event_role(fact->example, ROLE_PATH)));
}

/* NULL unless the run was that of a command. */
static char *starting_directory(const struct run *run)
{
	const char *key = "\ndirectory: ", *line = strstr(run->about.description, key);

	return line ? xstrndup(line + strlen(key), strcspn(line + strlen(key), "\n")) : NULL;
}

/*
 * Where both runs first use the same relative path; failing that, where each first uses any, or
 * else where it started: the perf engine does not know working directories.
 */
static struct root root_of_work(const struct run runs[SIDE_COUNT])
{
	const char *directories[SIDE_COUNT] = { 0 };
	struct map good_by_path = { 0 };

	vector_for_each(fact, &runs[SIDE_GOOD].facts) {
		const char *directory = working_directory(*fact);

		directories[SIDE_GOOD] = directories[SIDE_GOOD] ?: directory;
		if (directory && !map_get(&good_by_path, given_path_key(*fact)))
			map_put(&good_by_path, given_path_key(*fact), *fact);
	}
	vector_for_each(fact, &runs[SIDE_BAD].facts) {
		const char *directory = working_directory(*fact);
		const struct fact *good =
			directory ? map_get(&good_by_path, given_path_key(*fact)) : NULL;

		directories[SIDE_BAD] = directories[SIDE_BAD] ?: directory;
		if (good) {
			directories[SIDE_GOOD] = working_directory(good);
			directories[SIDE_BAD] = directory;
			break;
		}
	}
	map_free(&good_by_path, NULL);

	char *starts[] = { starting_directory(&runs[SIDE_GOOD]),
			   starting_directory(&runs[SIDE_BAD]) };
	struct root root = root_between(directories[SIDE_GOOD] ?: starts[SIDE_GOOD],
					directories[SIDE_BAD] ?: starts[SIDE_BAD]);

	free(starts[SIDE_GOOD]);
	free(starts[SIDE_BAD]);
	return root;
}

/* NULL if the program is installed among others, or its place is unknown. */
static char *directory_of_program(const struct run *run)
{
	const struct task *task = run->facts.count ? run->facts.items[0]->example->task : NULL;
	const char *path = run->first_program ?: task ? string_text(task->command_line) : NULL;

	if (!path || *path != '/')
		return NULL;

	char *directory = xstrndup(path, path_basename(path) - path - 1);

	if (!matches_any(directory, "*/bin */sbin"))
		return directory;
	free(directory);
	return NULL;
}

static void remark_on_pair(struct name_list *remarks, const char *what, const char *good,
			   const char *bad)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "The bad run's %s ", what);
	escape_c_string(&line, *bad ? bad : "/");
	buffer_add_text(&line, " is taken for the good run's ");
	escape_c_string(&line, *good ? good : "/");
	buffer_add_char(&line, '.');
	vector_push(remarks, buffer_take(&line));
}

static void find_roots(struct alignment *alignment, struct name_list *remarks)
{
	const struct run *good = &alignment->runs[SIDE_GOOD], *bad = &alignment->runs[SIDE_BAD];
	char *homes[] = { directory_of_program(good), directory_of_program(bad) };
	struct root *work = &alignment->roots[ROOT_OF_WORK];
	struct root *program = &alignment->roots[ROOT_OF_PROGRAM];

	*work = root_of_work(alignment->runs);
	*program = root_between(homes[SIDE_GOOD], homes[SIDE_BAD]);
	if (*work->of)
		remark_on_pair(remarks, "directory", work->of[SIDE_GOOD], work->of[SIDE_BAD]);
	if (good->first_program && bad->first_program &&
	    strcmp(good->first_program, bad->first_program))
		remark_on_pair(remarks, "program", good->first_program, bad->first_program);
	free(homes[SIDE_GOOD]);
	free(homes[SIDE_BAD]);
}

static char *move_to_good_root(const struct alignment *alignment, const struct fact *fact)
{
	const struct run *runs = alignment->runs;

	if (fact->side == SIDE_GOOD)
		return xstrdup(fact->subject);
	if (runs[SIDE_GOOD].first_program && runs[SIDE_BAD].first_program &&
	    !strcmp(fact->subject, runs[SIDE_BAD].first_program))
		return xstrdup(runs[SIDE_GOOD].first_program);
	if (*fact->subject != '/' || map_get(&alignment->good_subjects, hash_text(fact->subject)))
		return xstrdup(fact->subject);
	for (const struct root *root = alignment->roots; root < alignment->roots + ROOT_COUNT;
	     root++) {
		const char *rest = *root->of ? below(fact->subject, root->of[SIDE_BAD]) : NULL;

		if (rest && (!root->is_shared || fact->flags & FACT_RELATIVE))
			return xasprintf("%s%s", root->of[SIDE_GOOD], rest);
	}
	return xstrdup(fact->subject);
}

/* Drops what depends on the user, the distribution or the architecture. It only shortens. */
static void make_portable(char *path)
{
	const char *from = below(path, "/root");
	char *to = path;

	if (starts_with(path, "/home/"))
		from = strchrnul(path + strlen("/home/"), '/');
	if (from)
		*to++ = '~';
	else if (matches_any(path, "/usr/lib* /usr/bin* /usr/sbin* /var/run/*"))
		from = path + strlen("/usr");
	else
		from = path;
	for (size_t length; *from; from += length) {
		length = 1 + strcspn(from + 1, "/");

		size_t kept = length;

		if (length == strlen("/lib64") && !strncmp(from, "/lib64", length))
			kept = strlen("/lib");
		else if (from[length] && memmem(from, length, "-linux-", strlen("-linux-")))
			kept = 0;
		memmove(to, from, kept);
		to += kept;
	}
	*to = '\0';
}

/* A port that the kernel chose for one of the run's own servers is another the next time. */
static uint64_t address_key(const struct run *run, const char *address)
{
	int port = subject_port(address);
	bool is_own = port >= FIRST_EPHEMERAL_PORT &&
		      (run->listens_on_unknown_port || map_get(&run->own_ports, port));

	return hash_add(hash_bytes(address, strrchr(address, ':') - address), is_own ? 0 : port);
}

static void align_subject(struct alignment *alignment, struct fact *fact)
{
	fact->place = move_to_good_root(alignment, fact);
	if (subject_port(fact->place) >= 0) {
		fact->subject_key = address_key(&alignment->runs[fact->side], fact->place);
		return;
	}
	make_portable(fact->place);
	vector_push(&alignment->subjects,
		    (struct name_use){ fact->place, fact->side, fact->flags & FACT_CREATED,
				       &fact->subject_key });
}

static bool has_program(const struct run *run, uint64_t key)
{
	vector_for_each(fact, &run->facts)
		if ((*fact)->program_key == key)
			return true;
	return false;
}

/* Two builds of one program may have different names, such as app and app-new. */
static void pair_first_programs(struct run runs[SIDE_COUNT])
{
	if (!runs[SIDE_GOOD].facts.count || !runs[SIDE_BAD].facts.count)
		return;

	uint64_t good = runs[SIDE_GOOD].facts.items[0]->program_key;
	uint64_t bad = runs[SIDE_BAD].facts.items[0]->program_key;

	if (has_program(&runs[SIDE_GOOD], bad) || has_program(&runs[SIDE_BAD], good))
		return;
	vector_for_each(fact, &runs[SIDE_BAD].facts)
		if ((*fact)->program_key == bad)
			(*fact)->program_key = good;
}

void runs_align(struct run runs[SIDE_COUNT], struct name_list *remarks)
{
	const struct map *ids[] = { &runs[SIDE_GOOD].ids, &runs[SIDE_BAD].ids };
	struct alignment alignment = { runs };

	find_roots(&alignment, remarks);
	vector_for_each(fact, &runs[SIDE_GOOD].facts)
		map_put(&alignment.good_subjects, hash_text((*fact)->subject), *fact);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(fact, &runs[side].facts) {
			align_subject(&alignment, *fact);
			vector_push(&alignment.programs,
				    (struct name_use){ (*fact)->program, side, false,
						       &(*fact)->program_key });
		}
	}
	names_match_temporary(alignment.subjects.items, alignment.subjects.count, ids);
	names_match_temporary(alignment.programs.items, alignment.programs.count, ids);
	pair_first_programs(runs);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		for (enum side side = 0; side < SIDE_COUNT; side++)
			free(alignment.roots[i].of[side]);
	map_free(&alignment.good_subjects, NULL);
	vector_free(&alignment.subjects);
	vector_free(&alignment.programs);
}
