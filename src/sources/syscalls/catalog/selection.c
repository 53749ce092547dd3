#include "selection.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/units.h>

#define MAX_TERMS 1024
#define MAX_TERM_LENGTH 64

#define STAT_CALLS "stat stat64 oldstat"
#define LSTAT_CALLS "lstat lstat64 oldlstat"
#define FSTAT_CALLS "fstat fstat64 oldfstat newfstatat fstatat64 statx"
#define NETWORK_CALLS \
	"socket* bind listen accept* connect shutdown [gs]etsock* getpeername send[tmf]* recv*"

/* As in strace, the first few can be written without their "%". */
#define BARE_CLASSES 8

/* %file and %desc also follow from a call's arguments. */
static const struct call_class {
	const char *name, *globs;
} classes[] = {
	{ "%file", "getcwd" },
	{ "%desc", "pipe pipe2 poll ppoll* *select* bpf" },
	{ "%process",
	  "fork vfork clone* execve* exit* wait* *kill pidfd_send_signal rt_*queueinfo" },
	{ "%net", NETWORK_CALLS },
	{ "%network", NETWORK_CALLS },
	{ "%signal", "rt_* sig* *kill pause pidfd_send_signal s[gs]etmask" },
	{ "%ipc", "ipc msg* sem* shm*" },
	{ "%memory",
	  "brk mmap* munmap mremap *mprotect madvise mlock* munlock* msync mincore mbind "
	  "mseal *mempolicy* m*_pages remap_file_pages shmat shmdt io_setup io_destroy" },
	{ "%creds", "[gs]et*[ug]id [gs]et*[ug]id32 [gs]etgroups* cap[gs]et prctl" },
	{ "%clock", "clock_[gsa]* [gs]ettimeofday adjtimex time stime" },
	{ "%stat", STAT_CALLS },
	{ "%lstat", LSTAT_CALLS },
	{ "%fstat", FSTAT_CALLS },
	{ "%%stat", STAT_CALLS " " LSTAT_CALLS " " FSTAT_CALLS },
	{ "%statfs", "statfs*" },
	{ "%fstatfs", "fstatfs*" },
	{ "%%statfs", "*statfs* ustat" },
	{ "%pure", "getpid getppid gettid getpgrp get[ug]id* gete[ug]id*" },
};

static const struct routine {
	uint8_t error;
	const char *globs;
} routines[] = {
#define ROUTINE(error, globs) { error, globs },
#include "routine.def"
};

static const struct routine operation_routines[] = {
	{ ECANCELED, "*" },
	{ EAGAIN, "read* write* recv* send* accept splice futex*" },
	{ ENOBUFS, "read* recv*" },
	{ EINTR, "read* recv* accept" },
	{ ETIME, "timeout link_timeout" },
	{ ENOENT, "async_cancel poll_remove timeout_remove link_timeout" },
	{ EALREADY, "async_cancel poll_remove timeout_remove link_timeout" },
	{ ENODATA, "*getxattr" },
};

static bool matches_any(const char *globs, const char *name)
{
	while (*globs) {
		size_t length = strcspn(globs, " ");
		char glob[32];

		if (globs[0] == name[0] || globs[0] == '*' || globs[0] == '[') {
			snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
			if (!fnmatch(glob, name, 0))
				return true;
		}
		globs += length + (globs[length] == ' ');
	}
	return false;
}

static const struct call_class *find_class(const char *name)
{
	bool bare = name[0] != '%';

	for (size_t i = 0; i < (bare ? BARE_CLASSES : ARRAY_SIZE(classes)); i++)
		if (!strcmp(classes[i].name + bare, name))
			return &classes[i];
	return NULL;
}

static bool term_matches(const char *term, const struct syscall *call)
{
	const struct call_class *class = find_class(term);

	if (!class)
		return !strcmp(term, "all") || !fnmatch(term, call->name, 0);
	if (!strcmp(class->name, "%file") && call->path != NO_ARGUMENT)
		return true;
	if (!strcmp(class->name, "%desc") && (call->descriptor != NO_ARGUMENT || call->returns_fd))
		return true;
	/* The glob for user and group ids would take this one too. */
	return matches_any(class->globs, call->name) && !strstr(call->name, "etpgid");
}

static bool has_inclusions(const struct name_list *terms)
{
	vector_for_each(term, terms)
		if (**term != '!')
			return true;
	return false;
}

static bool is_selected(const struct name_list *terms, const struct syscall *call)
{
	bool selected = !has_inclusions(terms);

	vector_for_each(term, terms) {
		if (**term == '!' && term_matches(*term + 1, call))
			return false;
		selected = selected || (**term != '!' && term_matches(*term, call));
	}
	return selected;
}

static int refuse_term(const char *what, const char *term, const char *nearest, const char *remedy,
		       struct error *err)
{
	struct buffer shown = { 0 };

	escape_c_string(&shown, term);
	if (nearest)
		error_usage(err, "no %s matches '%s'. Did you mean %s?", what, buffer_text(&shown),
			    nearest);
	else
		error_usage(err, "no %s matches '%s'. %s", what, buffer_text(&shown), remedy);
	buffer_free(&shown);
	return -1;
}

/* As in strace and perf, a "!" before the first term negates the whole list. */
static int add_terms(struct name_list *terms, const char *list, struct error *err)
{
	bool all_negated = list[0] == '!';

	for (;; list++) {
		bool negated = *list == '!';
		size_t length = strcspn(list += negated, ",");
		char term[MAX_TERM_LENGTH + 2];

		if (!length)
			return error_usage(err,
					   "a name is missing. Separate names by single commas.");
		if (length > MAX_TERM_LENGTH || terms->count == MAX_TERMS)
			return error_usage(err, "give at most %d names of at most %d bytes.",
					   MAX_TERMS, MAX_TERM_LENGTH);
		snprintf(term, sizeof(term), "%s%.*s", negated || all_negated ? "!" : "",
			 (int)length, list);
		name_list_add(terms, term);
		list += length;
		if (!*list)
			return 0;
	}
}

static const char *without_negation(const char *term)
{
	return term + (term[0] == '!');
}

int syscalls_config_add_calls(struct syscalls_config *config, const char *list, struct error *err)
{
	if (!strncmp(list, "trace=", strlen("trace=")))
		list += strlen("trace=");
	if (add_terms(&config->calls, list, err))
		return -1;
	vector_for_each(term, &config->calls) {
		struct suggestion nearest = { without_negation(*term) };

		if (nearest.typed[0] != '%' || find_class(nearest.typed))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
			suggestion_offer(&nearest, classes[i].name);
		return refuse_term("class", nearest.typed, nearest.best,
				   "Try %file, %net, %process or another from ttop-trace(1).", err);
	}
	return 0;
}

int syscalls_config_add_errnos(struct syscalls_config *config, const char *list, struct error *err)
{
	if (add_terms(&config->errnos, list, err))
		return -1;
	vector_for_each(term, &config->errnos) {
		struct suggestion nearest = { without_negation(*term) };

		if (errno_parse(nearest.typed))
			continue;
		for (int number = 1; number <= EHWPOISON; number++)
			if (errno_name(number))
				suggestion_offer(&nearest, errno_name(number));
		return refuse_term("errno", nearest.typed, nearest.best,
				   "Give a name like ENOENT, or a number from 1 to 4095.", err);
	}
	return 0;
}

int syscalls_config_set_string_size(struct syscalls_config *config, const char *size,
				    struct error *err)
{
	uint64_t bytes;

	if (parse_number(size, 0, LARGEST_STRING_SIZE, &bytes, err))
		return -1;
	config->string_size = (uint32_t)bytes;
	config->has_string_size = true;
	return 0;
}

void syscalls_config_free(struct syscalls_config *config)
{
	name_list_free(&config->calls);
	name_list_free(&config->errnos);
}

static const struct syscall *planned_call(const struct catalog *catalog, size_t index)
{
	return catalog->planned[index % 2][index / 2];
}

#define PLANNED_CALLS (2 * (PLANNED_NUMBERS - 1))

static int check_term(const char *term, const struct catalog *catalog, struct error *err)
{
	struct suggestion nearest = { term };

	for (size_t i = 0; i < PLANNED_CALLS; i++)
		if (planned_call(catalog, i) && term_matches(term, planned_call(catalog, i)))
			return 0;
	for (size_t i = 0; i < PLANNED_CALLS; i++)
		if (planned_call(catalog, i))
			suggestion_offer(&nearest, planned_call(catalog, i)->name);
	return refuse_term("syscall", term, nearest.best,
			   "Give -e a name like openat, a pattern like 'inotify*' or a class like "
			   "%file.",
			   err);
}

int selection_check(const struct syscalls_config *config, const struct catalog *catalog,
		    struct error *err)
{
	vector_for_each(term, &config->calls)
		if (check_term(without_negation(*term), catalog, err))
			return -1;
	for (size_t i = 0; i < PLANNED_CALLS; i++)
		if (planned_call(catalog, i) &&
		    is_selected(&config->calls, planned_call(catalog, i)))
			return 0;
	return error_usage(err, "-e leaves out every syscall. Remove a term with '!'.");
}

struct name_list selection_list_calls(const struct syscalls_config *config,
				      const struct catalog *catalog)
{
	struct name_list names = { 0 };

	for (size_t i = 0; config->calls.count && i < PLANNED_CALLS; i++) {
		const struct syscall *call = planned_call(catalog, i);

		if (call && is_selected(&config->calls, call) &&
		    !(call->compat && catalog_find_name(catalog, call->name)))
			name_list_add(&names, call->name);
	}
	return names;
}

static bool is_errno_wanted(const struct errno_set *given, const struct errno_set *refused,
			    bool only_given, bool failing_only, unsigned int number)
{
	if (errno_set_has(refused, number))
		return false;
	if (only_given)
		return errno_set_has(given, number);
	return !(failing_only && is_restart_code(number));
}

static void choose_errnos(struct call_rules *rules, const struct syscalls_config *config,
			  const struct switches *switches)
{
	struct errno_set given = { 0 }, refused = { 0 };
	bool only_given = has_inclusions(&config->errnos);

	vector_for_each(term, &config->errnos)
		errno_set_add(**term == '!' ? &refused : &given,
			      errno_parse(without_negation(*term)));
	for (unsigned int number = 1; number <= HIGHEST_ERRNO; number++) {
		if (is_errno_wanted(&given, &refused, only_given, switches->failing_only, number))
			errno_set_add(&rules->errnos, number);
		if (switches->interactive && switches->failing_only && !only_given &&
		    !errno_set_has(&switches->routine_sent, number))
			errno_set_add(&rules->hidden, number);
	}
}

static bool destroys_arguments(const struct syscall *call)
{
	for (int i = 0; i < call->argument_count; i++)
		if (call->arguments[i].type->flags & TYPE_OVERWRITTEN)
			return true;
	return call->plan_flags & PLAN_EXECUTES || !strcmp(call->name, "close");
}

static void plan_call(struct call_plan *plan, const struct syscall *call,
		      const struct call_rules *rules, const struct switches *switches)
{
	size_t routine_count = 0;

	plan->flags |= PLAN_SELECTED | PLAN_NOTE_ENTRY;
	if (!rules->failing_only) {
		plan->flags |= PLAN_SEND_SUCCESS | PLAN_SEE_SUCCESS;
		if (call->plan_flags & PLAN_NEVER_RETURNS ||
		    (destroys_arguments(call) && !rules->count_only))
			plan->flags |= PLAN_SEND_ENTRY;
	} else if (switches->explains &&
		   (call->path != NO_ARGUMENT || matches_any("connect bind flock", call->name))) {
		plan->flags |= PLAN_SEARCHES | PLAN_SEE_SUCCESS;
	}
	for (int i = 0; i < call->argument_count && !rules->count_only; i++)
		plan->captures[i] = call->arguments[i].capture;
	for (size_t i = 0; i < ARRAY_SIZE(routines) && routine_count < ROUTINE_ERRNOS; i++)
		if (matches_any(routines[i].globs, call->name))
			plan->routine[routine_count++] = routines[i].error;
}

static bool selects(const struct syscalls_config *config, const struct catalog *catalog,
		    const char *name)
{
	return is_selected(&config->calls, catalog_find_name(catalog, name));
}

/* An operation is chosen by its own name, and all are by that of the call that submits them. */
static void plan_operation(struct operation_plan *plan, const struct syscall *operation,
			   const struct syscalls_config *config, const struct catalog *catalog,
			   bool failing_only)
{
	size_t routine_count = 0;

	if (!is_selected(&config->calls, operation) &&
	    !(has_inclusions(&config->calls) && selects(config, catalog, "io_uring_enter")))
		return;
	plan->call.flags = PLAN_SELECTED | (failing_only ? 0 : PLAN_SEND_SUCCESS);
	/* The program may reuse the memory of a path or an address once it has submitted it. */
	if (operation->subject != NO_ARGUMENT)
		plan->call.flags |= PLAN_SEND_ENTRY;
	for (int i = 0; i < operation->argument_count; i++) {
		plan->call.captures[i] = operation->arguments[i].capture;
		plan->fields[i] = operation_field(operation, i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(operation_routines) && routine_count < ROUTINE_ERRNOS;
	     i++)
		if (matches_any(operation_routines[i].globs, operation->name))
			plan->call.routine[routine_count++] = operation_routines[i].error;
}

void selection_make_rules(struct call_rules *rules, const struct syscalls_config *config,
			  const struct catalog *catalog, const struct switches *switches)
{
	static const struct syscall nameless = { .path = NO_ARGUMENT, .descriptor = NO_ARGUMENT };
	bool connects = selects(config, catalog, "connect");
	bool shows_signals_and_exits = !config->errnos.count && !config->min_duration_ns &&
				       !config->count_only &&
				       (!switches->failing_only || switches->explains);

	*rules = (struct call_rules){
		.copies = catalog->copy_plan.copies,
		.string_size = config->has_string_size ? config->string_size : DEFAULT_STRING_SIZE,
		.min_duration_ns = config->min_duration_ns,
		.failing_only = switches->failing_only,
		.count_only = config->count_only,
		.signals = shows_signals_and_exits && selects(config, catalog, "kill"),
		.exits = shows_signals_and_exits && selects(config, catalog, "exit_group"),
	};
	choose_errnos(rules, config, switches);
	if (switches->explains && !config->count_only) {
		rules->network = connects;
		rules->netlink = selects(config, catalog, "sendmsg");
		for (int opcode = 0; opcode < URING_OPCODES; opcode++)
			plan_operation(&rules->operations[opcode],
				       catalog_find_operation(catalog, opcode), config, catalog,
				       rules->failing_only);
	}
	for (size_t i = 0; i < PLANNED_CALLS + 2; i++) {
		const struct syscall *call = i < PLANNED_CALLS ? planned_call(catalog, i) : NULL;
		struct call_plan *plan = &rules->plans[i % 2][i / 2];

		call = call ? call : &nameless;
		plan->flags = call->plan_flags;
		if (is_selected(&config->calls, call))
			plan_call(plan, call, rules, switches);
		if (config->min_duration_ns && plan->flags & PLAN_NEVER_RETURNS)
			plan->flags &= ~PLAN_SEND_ENTRY;
		if (!connects)
			plan->flags &= ~PLAN_GETSOCKOPT;
		/* An exec starts the tracing of the command, and getsockopt() may end a connect. */
		if (plan->flags & (PLAN_EXECUTES | PLAN_GETSOCKOPT))
			plan->flags |= PLAN_SEE_SUCCESS;
		/* Their exits could otherwise be taken for those of other calls. */
		if (plan->flags & (PLAN_EXECUTES | PLAN_NEVER_FAILS))
			plan->flags |= PLAN_NOTE_ENTRY;
	}
}
