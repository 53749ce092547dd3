#include "wording.h"

#include <errno.h>
#include <inttypes.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#include "advice.h"
#include "detector.h"
#include "mentions.h"

#define LONGEST_QUOTE 240

/* What a call tries to do: to its subject, or without one. */
static const struct {
	const char *calls, *with_subject, *alone;
} verbs[] = {
	{ "open* creat", "open" },
	{ "*stat *stat64 statx *statat* *statfs* readlink*", "find" },
	{ "*access*", "access" },
	{ "execve*", "run" },
	{ "read* pread* getdents*", "read" },
	{ "write* pwrite* *sync fallocate *truncate*", "write to" },
	{ "recv*", "receive from" },
	{ "send sendto sendm*", "send to" },
	{ "connect", "connect to" },
	{ "bind listen", "listen on" },
	{ "accept*", NULL, "accept a connection" },
	{ "socket*", NULL, "make a socket" },
	{ "pipe*", NULL, "make a pipe" },
	{ "clone* *fork", NULL, "start a process or thread" },
	{ "mmap*", "map", "get memory" },
	{ "mremap brk", NULL, "get memory" },
	{ "mkdir*", "make the directory", "make a directory" },
	{ "mknod*", "create" },
	{ "unlink* rmdir", "remove" },
	{ "rename*", "rename" },
	{ "link* symlink*", "link" },
	{ "*chdir", "enter" },
	{ "getcwd", NULL, "tell where it is" },
	{ "*chmod*", "change the mode of" },
	{ "*chown*", "change the owner of" },
	{ "kill t*kill *send_signal", "send" },
	{ "sched_setaffinity", NULL, "choose its CPUs" },
	{ "prlimit* setrlimit", NULL, "set a limit" },
	{ "*setxattr", "set an attribute of" },
	{ "flock", "lock" },
	{ "mount", "mount" },
	{ "umount*", "unmount" },
	{ "*init_module", "load the module", "load a module" },
	{ "inotify_add_watch", "watch" },
	{ "request", "get an answer from" },
	{ "datagrams", "keep up with datagrams to", "keep up with its datagrams" },
	{ "connections", "keep up with connections to", "keep up with its connections" },
};

static void add_comm(struct buffer *out, const struct event *event)
{
	escape_text(out, event->task->comm, strnlen(event->task->comm, COMM_SIZE));
}

static void add_call(struct buffer *out, const struct event *event)
{
	escape_c_string(out, event->type->name ?: event->type->kind);
}

static void add_attempt(struct buffer *out, const struct event *event, const char *subject)
{
	const char *command = event_text(event, "args.cmd");

	if (*subject && call_matches(event, "fcntl*") && command && strstr(command, "SETLK")) {
		buffer_printf(out, "lock %s", subject);
		return;
	}
	if (event_is_kind(event, "lookup") || event_is_kind(event, "netlink")) {
		buffer_printf(out, "%s %s", event_is_kind(event, "lookup") ? "look up" : "complete",
			      subject);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		const char *verb = *subject ? verbs[i].with_subject : NULL;

		if (!(verb || verbs[i].alone) || !call_matches(event, verbs[i].calls))
			continue;
		if (verb)
			buffer_printf(out, "%s %s", verb, subject);
		else
			buffer_add_text(out, verbs[i].alone);
		return;
	}
	buffer_add_text(out, "complete ");
	add_call(out, event);
	buffer_printf(out, "%s%s", *subject ? " on " : "", subject);
}

/* "find zmq.h: it is not in /usr/include, /opt/include" */
static void add_search(struct buffer *out, const struct suspect *suspect)
{
	unsigned int others = suspect->places - MIN(suspect->places, NAMED_PLACES);

	buffer_add_text(out, "find ");
	escape_c_string(out, path_basename(subject_of(suspect->event)));
	buffer_printf(out, ": it is not in %s", suspect->first_places);
	if (others)
		buffer_printf(out, " or %u more director%s", others, others == 1 ? "y" : "ies");
}

/* The cause, without saying again what the sentence has said of the subject. */
static void add_reason(struct buffer *out, const char *cause, const struct buffer *subject)
{
	const size_t longest_restatement = strlen(" was not resolved");

	if (!subject->length || strncmp(cause, subject->data, subject->length) != 0 ||
	    cause[subject->length] != ' ') {
		buffer_printf(out, "%s%s", *cause ? ": " : "", cause);
		return;
	}

	const char *rest = cause + subject->length, *colon = strstr(rest, ": ");

	if (colon && (size_t)(colon - rest) <= longest_restatement)
		buffer_add_text(out, colon);
	else
		buffer_printf(out, ": it%s", rest);
}

/* "open /etc/app.conf: it does not exist" */
static void add_single_try(struct buffer *out, const struct suspect *suspect)
{
	struct buffer subject = { 0 }, cause = { 0 };
	const struct event *event = suspect->event;

	subject_format(&subject, event);
	add_attempt(out, event, buffer_text(&subject));
	if (value_is_string(event_field(event, "cause")))
		value_format(&cause, event_field(event, "cause"), false);
	else if (suspect->error)
		buffer_add_text(&cause, errno_text(suspect->error));

	add_reason(out, buffer_text(&cause), &subject);
	buffer_free(&subject);
	buffer_free(&cause);
}

static void add_failure(struct buffer *out, const struct suspect *suspect)
{
	struct value error = event_role(suspect->event, ROLE_ERRNO);

	if (suspect->first_places && !suspect->has_telling_cause &&
	    suspect->mention != MENTION_EXACT)
		add_search(out, suspect);
	else
		add_single_try(out, suspect);
	if (error.kind == VALUE_NONE)
		return;
	buffer_add_text(out, " (");
	value_format(out, error, false);
	buffer_add_char(out, ')');
}

/* The cause of an abandoned wait is a whole sentence about the process. */
static void add_statement(struct buffer *out, const struct suspect *suspect)
{
	const char *cause = event_text(suspect->event, "cause");

	add_comm(out, suspect->event);
	if (event_is_kind(suspect->event, "abandoned") && cause && !strncmp(cause, "it ", 3)) {
		escape_message(out, cause + 2);
		return;
	}
	buffer_add_text(out, " cannot ");
	add_failure(out, suspect);
}

static void add_quote(struct buffer *out, const char *line)
{
	size_t length = strnlen(line, LONGEST_QUOTE);

	while (length && (line[length] & 0xc0) == 0x80)
		length--;
	buffer_add_char(out, '"');
	escape_text(out, line, length);
	buffer_add_text(out, line[length] ? "...\"" : "\"");
}

static void cite(struct finding *finding, const struct event *writer, const char *words)
{
	struct buffer line = { 0 };

	if (!words)
		return;
	add_comm(&line, writer);
	buffer_add_text(&line, " wrote: ");
	add_quote(&line, words);
	finding_add_evidence(finding, &line);
}

/* "bind = EADDRINUSE, 5 times in 2.00 s" */
static void add_result(struct buffer *out, const struct suspect *suspect, uint64_t count)
{
	const char *when = event_text(suspect->event, "cause.when");

	add_call(out, suspect->event);
	if (event_role(suspect->event, ROLE_ERRNO).kind != VALUE_NONE) {
		buffer_add_text(out, " = ");
		value_format(out, event_role(suspect->event, ROLE_ERRNO), false);
	} else {
		buffer_add_text(out, " failed");
	}
	buffer_printf(out, " in pid %d", suspect->event->task->pid);
	if (count > 1)
		buffer_printf(out,
			      count > suspect->count ? ", %" PRIu64 " times in all" :
						       ", %" PRIu64 " times",
			      count);
	if (count == suspect->count && suspect->last_ns - suspect->first_ns >= NS_PER_S) {
		buffer_add_text(out, " in ");
		format_duration(out, suspect->last_ns - suspect->first_ns);
	}
	if (when && !strcmp(when, "later"))
		buffer_add_text(out, " [cause seen later]");
}

/* "cc exited with 1" */
static void add_exit(struct buffer *out, const struct event *exit)
{
	add_comm(out, exit);
	buffer_add_text(out, value_is_string(event_field(exit, "signal")) ? " was " : " ");
	value_format(out, event_role(exit, ROLE_SUBJECT), false);
}

static void add_exits(struct buffer *out, const struct incident *incident, size_t first)
{
	for (size_t i = first; i < MIN(incident->exit_count, KEPT_EXITS); i++) {
		buffer_add_text(out, i > first ? ", " : out->length ? "; then " : "then ");
		if (i == KEPT_EXITS - 1 && incident->exit_count > KEPT_EXITS)
			buffer_printf(out, "%zu more failed, ", incident->exit_count - KEPT_EXITS);
		add_exit(out, incident->exits[i]);
	}
	if (incident->is_tolerated && incident->suspect.is_overcome)
		buffer_add_text(out, "; the same command later ended well");
	else if (incident->is_tolerated)
		buffer_add_text(out, incident->exit_count || incident->is_aside ?
					     "; an ancestor still ended well" :
					     "; it still ended well");
}

static struct finding *add_like(struct finding_list *list, const struct finding *model,
				const struct event *event, struct buffer *text)
{
	struct finding *finding = finding_add(list, model->kind, model->score, event, text);

	finding->key = model->key;
	finding->count = model->count;
	return finding;
}

/* A traceback can mention the failure in a line of code, before its last line does it properly. */
static const char *choose_words(const struct suspect *suspect, const struct incident *incident)
{
	const char *last = incident ? incident->last_words : NULL;
	const char *comm = suspect->event->task->comm;

	if (last && (suspect->mention < MENTION_ERRNO ||
		     (mention_in(last, suspect) >= suspect->mention &&
		      line_gravity(last, comm) > line_gravity(suspect->message, comm))))
		return last;
	return suspect->message;
}

static char *choose_advice(const struct suspect *suspect, bool is_doubtful)
{
	char *advice = advise_on_failure(suspect);

	if (!advice || !is_doubtful)
		return advice;

	char *hedged = xasprintf("if that is the reason, %s", advice);

	free(advice);
	return hedged;
}

static struct finding *word_failure(struct finding_list *list, const struct finding *model,
				    const struct suspect *suspect, const struct incident *incident)
{
	bool is_doubtful =
		incident && incident->exit_count &&
		(incident->weight < CONVINCING_WEIGHT ||
		 (!suspect->severity && suspect->mention < MENTION_ERRNO && incident->last_words));
	const char *words = choose_words(suspect, incident);
	struct buffer text = { 0 };

	if (is_doubtful) {
		add_exit(&text, incident->exits[0]);
		if (words) {
			buffer_add_text(&text, ", saying ");
			add_quote(&text, words);
			buffer_add_char(&text, ',');
		}
		buffer_add_text(&text, " after it could not ");
		add_failure(&text, suspect);
	} else {
		add_statement(&text, suspect);
	}

	struct finding *finding = add_like(list, model, suspect->event, &text);

	add_result(&text, suspect, model->count);
	if (incident)
		add_exits(&text, incident, 0);
	finding_add_evidence(finding, &text);
	cite(finding, suspect->event, is_doubtful ? NULL : words);
	finding->next = choose_advice(suspect, is_doubtful);
	return finding;
}

void word_suspect(struct finding_list *list, const struct finding *model,
		  const struct suspect *suspect)
{
	word_failure(list, model, suspect, NULL);
}

static void add_command(struct buffer *out, const struct event *exit, uint64_t count)
{
	const struct string *words = exit->task->command_line;
	struct buffer command = { 0 };

	buffer_printf(out, "pid %d", exit->task->pid);
	if (words && words->length) {
		command_line_format(&command, words->text, MIN(words->length, LONGEST_QUOTE),
				    exit->task->comm);
		buffer_printf(out, ": %s%s", buffer_text(&command),
			      words->length > LONGEST_QUOTE ? "..." : "");
	}
	if (count > 1)
		buffer_printf(out, "; %" PRIu64 " times in all", count);
	buffer_free(&command);
}

/* Whether the crash looks like the use of a null pointer that a failed call had just returned. */
static bool crashed_on_result(const struct incident *incident)
{
	if (!incident->fatal_signal || !incident->suspect.event)
		return false;

	struct value address = event_field(incident->fatal_signal, "args.addr");

	return address.kind == VALUE_HEX && address.as.number < 4 * KIB &&
	       incident->fatal_signal->task->tid == incident->suspect.event->task->tid &&
	       incident->fatal_signal->time_ns < incident->suspect.last_ns + NS_PER_S;
}

/* The signal and the failure are then one and the same. */
static bool died_of_broken_pipe(const struct incident *incident)
{
	return incident->suspect.error == EPIPE &&
	       !strcmp(incident_signal(incident) ?: "", "SIGPIPE");
}

static struct finding *word_exit(struct finding_list *list, const struct finding *model,
				 const struct incident *incident)
{
	const struct event *exit = incident->exits[0];
	struct value cause = event_field(exit, "cause");
	bool quotes = incident->last_words &&
		      (!value_is_string(cause) || incident_is_giving_up(incident));
	struct buffer text = { 0 };

	add_exit(&text, exit);
	buffer_add_text(&text, ": ");
	if (quotes)
		add_quote(&text, incident->last_words);
	else if (value_is_string(cause))
		value_format(&text, cause, false);
	else
		buffer_add_text(&text, "the reason is unknown");
	if (crashed_on_result(incident)) {
		buffer_add_text(&text, ", right after it could not ");
		add_failure(&text, &incident->suspect);
	}

	struct finding *finding = add_like(list, model, incident->fatal_signal ?: exit, &text);

	add_command(&text, exit, model->count);
	add_exits(&text, incident, 1);
	finding_add_evidence(finding, &text);
	cite(finding, exit, quotes ? NULL : incident->last_words);
	if (incident->suspect.event && !crashed_on_result(incident) &&
	    !died_of_broken_pipe(incident) &&
	    (incident->suspect.severity || incident->suspect.mention || !incident->last_words)) {
		buffer_add_text(&text, "before that, and maybe unrelated, it could not ");
		add_failure(&text, &incident->suspect);
		finding_add_evidence(finding, &text);
	}
	finding->next = advise_on_exit(exit, incident->last_words);
	return finding;
}

void word_incident(struct finding_list *list, const struct finding *model,
		   const struct incident *incident)
{
	struct finding *finding = incident->is_blamed ?
					  word_failure(list, model, &incident->suspect, incident) :
					  word_exit(list, model, incident);

	if (incident->final_words)
		cite(finding, incident->final_writer, incident->final_words);
}
