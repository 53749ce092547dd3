#include "suspect.h"

#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/memory.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>
#include <ttop/explain/background.h>

#define FEW_REPEATS 3

const char *subject_of(const struct event *event)
{
	struct value subject = event_role(event, ROLE_SUBJECT);
	const char *text = subject.kind == VALUE_LABELLED ? NULL : value_text(subject);

	if (!text || !*text)
		text = value_text(event_role(event, ROLE_PATH));
	if (!text || !*text)
		text = event_text(event, "fd_path");
	return text && *text ? text : NULL;
}

void subject_format(struct buffer *out, const struct event *event)
{
	const char *subject = subject_of(event), *base = event_text(event, "cwd");
	struct value shown = event_role(event, ROLE_SUBJECT);
	size_t start = out->length;

	if (subject && *subject != '/' && base &&
	    subject == value_text(event_role(event, ROLE_PATH))) {
		escape_c_string(out, base);
		buffer_add_text(out, strcmp(base, "/") ? "/" : "");
	}
	if (subject && shown.kind == VALUE_TEXT && subject == value_text(shown))
		value_format(out, shown, false);
	else if (subject)
		escape_c_string(out, subject);
	buffer_text(out);
	for (char *dot; (dot = strstr(out->data + start, "/./")); out->length -= 2)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
}

bool call_matches(const struct event *event, const char *globs)
{
	const char *name = event->type->name ?: event->type->kind;

	for (size_t length; *globs; globs += length + (globs[length] == ' ')) {
		char glob[32] = "";

		length = strcspn(globs, " ");
		memcpy(glob, globs, MIN(length, sizeof(glob) - 1));
		if (!fnmatch(glob, name, FNM_CASEFOLD))
			return true;
	}
	return false;
}

/* A socket or pipe without a name is another one at each retry. */
static const char *lasting_subject(const struct event *event)
{
	const char *subject = subject_of(event);

	return subject && *subject != '/' && strstr(subject, ":[") ? NULL : subject;
}

uint64_t suspect_key(const struct event *event)
{
	uint64_t key = hash_text(event->type->name);

	key = hash_add(key, hash_text(value_text(event_role(event, ROLE_ERRNO))));
	return hash_add(key, hash_text(lasting_subject(event)));
}

uint64_t suspect_name_key(const struct event *event)
{
	const char *subject = lasting_subject(event);
	const char *port = subject && !strchr(subject, '/') ? strrchr(subject, ':') : NULL;

	/* A host's addresses are tried one after another, like directories. */
	if (port)
		return hash_text(port);
	return subject ? hash_text(*path_basename(subject) ? path_basename(subject) : subject) : 0;
}

static bool has_answer(const struct event *event, const char *answer)
{
	return !strcmp(value_text(event_role(event, ROLE_ERRNO)) ?: "", answer);
}

static enum severity severity_of(const struct event *event, int error, bool has_telling_cause)
{
	if (event_is_kind(event, "drop"))
		return SEVERITY_EXHAUSTION;
	/* Tools ask the kernel what it supports in this way. */
	if (event_is_kind(event, "netlink") && error != EPERM)
		return SEVERITY_QUESTION;
	/* getaddrinfo() and most clients learn in this way that the machine has no IPv6. */
	if ((error == ENETUNREACH || error == EADDRNOTAVAIL) && *(subject_of(event) ?: "") == '[')
		return SEVERITY_QUESTION;
	/* Soon after a boot, malloc() and interpreters learn in this way to do without entropy. */
	if (error == EAGAIN && call_matches(event, "getrandom"))
		return SEVERITY_QUESTION;
	/* A resolver asks for one name after another along its search list. */
	if (event_is_kind(event, "lookup") && !error)
		return has_answer(event, "NXDOMAIN") || has_answer(event, "NODATA") ?
			       SEVERITY_QUESTION :
			       SEVERITY_REFUSAL;
	switch (error) {
	case ENOSPC:
	case EDQUOT:
	case EIO:
	case EFBIG:
	case EUCLEAN:
		if (!subject_of(event))
			return has_telling_cause ? SEVERITY_EXHAUSTION : SEVERITY_QUESTION;
		return call_matches(event, "ioctl read *xattr*") ? SEVERITY_REFUSAL :
								   SEVERITY_DATA_LOSS;
	case EMFILE:
	case ENFILE:
	case ENOMEM:
	case EADDRINUSE:
	case ETXTBSY:
	case ELIBBAD:
	case ESTALE:
	case EDEADLK:
	case ENOLCK:
		return SEVERITY_EXHAUSTION;
	case EAGAIN:
	case E2BIG:
		return call_matches(event, "clone* *fork execve*") ? SEVERITY_EXHAUSTION :
								     SEVERITY_REFUSAL;
	case EACCES:
	case EPERM:
	case EROFS:
	case EBUSY:
	case ENOEXEC:
	case ECONNREFUSED:
	case ECONNRESET:
	case ECONNABORTED:
	case ETIMEDOUT:
	case EHOSTUNREACH:
	case ENETUNREACH:
	case ENETDOWN:
	case EADDRNOTAVAIL:
	case EMSGSIZE:
	case ENOBUFS:
	case EPIPE:
	case EINPROGRESS:
	case 0:
		return SEVERITY_REFUSAL;
	case EEXIST:
	case EISDIR:
	case ENOTDIR:
	case EXDEV:
	case ENXIO:
	case EAFNOSUPPORT:
		return SEVERITY_QUESTION;
	default:
		return has_telling_cause ? SEVERITY_REFUSAL : SEVERITY_QUESTION;
	}
}

/* Most causes of ENOENT only say which part of the path is missing, perhaps with a caveat. */
static bool is_telling(const char *cause, int error)
{
	if (!cause || error != ENOENT)
		return cause;

	const char *caveat = strstr(cause, " (in ttop's ") ?: strstr(cause, " (unless ");
	char *plain = xstrndup(cause, caveat ? (size_t)(caveat - cause) : strlen(cause));
	bool tells = fnmatch("/* does not exist", plain, 0) || strstr(plain, ": ") ||
		     strstr(plain, ", ");

	free(plain);
	return tells;
}

/* The first file on the stack is the C library, unless the program is static. */
static bool is_own_code(const struct stack *stack)
{
	const char *innermost = NULL;

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const struct location *location = stack->frames[i].location;

		if (location->kernel || !location->object)
			continue;
		if (!strstr(path_basename(location->object), ".so"))
			return true;
		if (innermost && strcmp(innermost, location->object) != 0)
			return false;
		innermost = location->object;
	}
	return false;
}

/* Python's frames have their names from the start, so the screen and a batch run agree. */
static enum author author_of(const struct event *event)
{
	const struct location *scripted = stack_find_language(event->stack);
	struct stack_line site;

	if (!scripted || scripted->language != LANGUAGE_PYTHON)
		return is_own_code(event->stack) ? AUTHOR_PROGRAM : AUTHOR_LIBRARY;
	if (!event_call_site(event, &site) || !site.name->file ||
	    starts_with(site.name->file, "<frozen "))
		return AUTHOR_INTERPRETER;
	return strstr(site.name->file, "/lib/python") ? AUTHOR_LIBRARY : AUTHOR_SCRIPT;
}

static void take_example(struct suspect *suspect, const struct event *event)
{
	struct value holders = event_field(event, "cause.holders");

	event_free(suspect->event);
	suspect->event = event_copy(event);
	suspect->has_telling_cause = is_telling(event_text(event, "cause"), suspect->error);
	suspect->has_holder = value_is_string(holders) && holders.as.string->length;
	suspect->severity = severity_of(event, suspect->error, suspect->has_telling_cause);
	suspect->author = author_of(event);
}

struct suspect suspect_from(const struct event *event)
{
	const char *error = value_text(event_role(event, ROLE_ERRNO));
	struct suspect suspect = {
		.key = suspect_key(event),
		.name_key = suspect_name_key(event),
		.count = 1,
		.first_ns = event->time_ns,
		.last_ns = event->time_ns,
		.places = 1,
		.error = error ? errno_parse(error) : 0,
		.is_background = failure_is_optional_file(event) || failure_is_library_try(event),
	};

	take_example(&suspect, event);
	return suspect;
}

void suspect_repeat(struct suspect *suspect, const struct event *event)
{
	suspect->count++;
	suspect->last_ns = MAX(suspect->last_ns, event->time_ns);
	suspect->is_overcome = false;
	/* Looking up a field by name is too slow for each event of a flood. */
	if (!suspect->has_telling_cause && !(suspect->count & (suspect->count - 1)) &&
	    is_telling(event_text(event, "cause"), suspect->error))
		take_example(suspect, event);
}

struct suspect suspect_copy(const struct suspect *suspect)
{
	struct suspect copy = *suspect;

	copy.event = event_copy(suspect->event);
	copy.first_places = suspect->first_places ? xstrdup(suspect->first_places) : NULL;
	copy.message = suspect->message ? xstrdup(suspect->message) : NULL;
	return copy;
}

void suspect_free(struct suspect *suspect)
{
	event_free(suspect->event);
	free(suspect->first_places);
	free(suspect->message);
}

static void add_directory(struct buffer *out, const struct event *event)
{
	size_t start = out->length;

	subject_format(out, event);

	const char *slash = strrchr(buffer_text(out) + start, '/');

	out->length = slash ? MAX((size_t)(slash - out->data), start + 1) : start;
	buffer_add_text(out, slash ? "" : ".");
}

void suspect_continue_search(struct suspect *suspect, struct suspect *earlier)
{
	struct buffer places = { 0 };

	if (earlier->first_places)
		buffer_add_text(&places, earlier->first_places);
	else
		add_directory(&places, earlier->event);
	earlier->is_continued = true;
	suspect->places = earlier->places + 1;
	if (suspect->places <= NAMED_PLACES) {
		buffer_add_text(&places, ", ");
		add_directory(&places, suspect->event);
	}
	suspect->first_places = buffer_take(&places);
}

bool suspect_is_reported(const struct suspect *suspect)
{
	if (!suspect->severity && !event_is_kind(suspect->event, "netlink"))
		return suspect->mention >= MENTION_BOTH;
	return suspect->mention >= MENTION_ERRNO;
}

bool suspect_is_settled(const struct suspect *suspect)
{
	return suspect->is_overcome || (suspect->is_continued && suspect->mention != MENTION_EXACT);
}

bool suspect_is_departure(const struct suspect *suspect)
{
	return suspect->error == EPIPE || suspect->error == ECONNRESET;
}

void suspect_note_mention(struct suspect *suspect, enum mention mention, const char *line,
			  bool is_muted)
{
	if (mention <= suspect->mention)
		return;
	suspect->is_muted = is_muted;
	suspect->mention = mention;
	free(suspect->message);
	suspect->message = xstrdup(line);
}

int suspect_weight(const struct suspect *suspect)
{
	static const int of_severity[] = { 0, 25, 40, 45 };
	static const int of_mention[] = {
		[MENTION_PROMPT] = 2, [MENTION_VAGUE] = 15, [MENTION_ERRNO] = 45,
		[MENTION_NAME] = 40,  [MENTION_BOTH] = 70,  [MENTION_EXACT] = 78,
	};
	static const int of_author[] = {
		[AUTHOR_PROGRAM] = 5, [AUTHOR_INTERPRETER] = -12, [AUTHOR_SCRIPT] = 13
	};
	int weight = of_severity[suspect->severity] + of_mention[suspect->mention];
	bool is_named = suspect->mention >= MENTION_NAME;

	/* So many calls give ENOENT that its text points to none of them. */
	if (suspect->mention == MENTION_ERRNO && suspect->error == ENOENT)
		weight -= suspect->name_key ? 20 : 40;
	/* Somebody listens on another address, which a client of "localhost" tries next. */
	if (suspect->error == ECONNREFUSED && suspect->has_holder &&
	    suspect->mention < MENTION_ERRNO)
		weight -= 15;
	/* These say what a call was for, where the call itself names only a socket. */
	if (event_is_kind(suspect->event, "lookup") || event_is_kind(suspect->event, "netlink"))
		weight += has_answer(suspect->event, "NODATA") ? 0 : 20;
	weight += 10 * suspect->has_telling_cause + 5 * suspect->has_holder;
	weight += of_author[suspect->author];
	/* A script opens few files, and means to read each of them. */
	if (suspect->author == AUTHOR_SCRIPT && suspect->error == ENOENT &&
	    call_matches(suspect->event, "open*"))
		weight += 12;
	if (suspect->severity ? suspect->count >= FEW_REPEATS : suspect->places > 1)
		weight += 5;
	if (suspect->is_background)
		weight -= is_named ? 10 : 50;
	if (suspect->is_overcome)
		weight -= suspect->mention == MENTION_EXACT ? 30 : 60;
	return weight;
}
