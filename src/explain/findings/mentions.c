#include "mentions.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/process/task.h>

#define SHORTEST_NAME 3
#define SHORTEST_QUOTE 10

/* How programs put an errno in words of their own. A '|' parts the phrases. */
static const struct {
	int error;
	enum mention mention;
	const char *phrases;
} paraphrases[] = {
	{ ENOENT, MENTION_ERRNO,
	  "no such file|not found|not exist|n't exist|nonexistent|nosuchfile" },
	{ ENOENT, MENTION_VAGUE, "find|missing|open|load|read|locate|config" },
	{ EACCES, MENTION_ERRNO, "permission|denied|forbidden|not readable|not writable|readonly" },
	{ EPERM, MENTION_ERRNO, "permission|not permitted|privilege|be root|superuser" },
	{ EROFS, MENTION_ERRNO, "read-only|readonly|read only" },
	{ EAGAIN, MENTION_ERRNO, "lock|already running|another |fork|new thread|native thread" },
	{ EADDRINUSE, MENTION_ERRNO, "in use" },
	{ ENOSPC, MENTION_ERRNO, "no space|is full|disk full|disk space" },
	{ ENOMEM, MENTION_ERRNO, "memory|alloc" },
	{ EMFILE, MENTION_ERRNO, "open files|file descriptors|error 24" },
	{ EBUSY, MENTION_ERRNO, "busy|in use" },
	{ EXDEV, MENTION_ERRNO, "cross-device" },
	{ EEXIST, MENTION_ERRNO, "already exists" },
	{ EEXIST, MENTION_VAGUE, "lock|already" },
	{ ETIMEDOUT, MENTION_ERRNO, "timed out|timeout|time-out|deadline" },
	{ EINPROGRESS, MENTION_ERRNO, "timed out|timeout" },
	{ ECONNREFUSED, MENTION_ERRNO, "refused|t connect|to connect" },
};

static bool has_phrase(const char *line, const char *phrases)
{
	for (size_t length; *phrases; phrases += length + (phrases[length] == '|')) {
		char phrase[32] = "";

		length = strcspn(phrases, "|");
		memcpy(phrase, phrases, MIN(length, sizeof(phrase) - 1));
		if (strcasestr(line, phrase))
			return true;
	}
	return false;
}

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

bool line_has_word(const char *line, const char *word, size_t length)
{
	const char *end = line + strlen(line);

	for (const char *at = line; length && (at = memmem(at, end - at, word, length)); at++) {
		const char *after = at + length;
		/* A slash makes a path longer, but only ends the address in a URL. */
		bool joins = *after == '.' || (*after == '/' && !memchr(word, ':', length));
		bool goes_on = is_name_part(*after) || (joins && is_name_part(after[1]));

		if (!goes_on && (at == line || !(is_name_part(at[-1]) || at[-1] == '.')))
			return true;
	}
	return false;
}

/* Tools pass on the kernel's own text, with a label before it and maybe a full stop. */
static bool repeats_cause(const char *line, const struct suspect *suspect)
{
	const char *cause = event_text(suspect->event, "cause");
	const char *colon = strrchr(line, ':'),
		   *text = colon ? colon + 1 + (colon[1] == ' ') : line;
	size_t length = strcspn(text, ".");

	return cause && length >= SHORTEST_QUOTE && memmem(cause, strlen(cause), text, length);
}

static enum mention mention_of_errno(const char *line, const struct suspect *suspect)
{
	int error = suspect->error;
	const char *name = error ? errno_name(error) : NULL;

	if (name &&
	    (strcasestr(line, errno_text(error)) || line_has_word(line, name, strlen(name))))
		return MENTION_ERRNO;
	if (event_is_kind(suspect->event, "netlink") && repeats_cause(line, suspect))
		return MENTION_ERRNO;
	if (event_is_kind(suspect->event, "lookup") &&
	    has_phrase(line, "resol|not known|unknown host|unknownhost|notfound|no such "
			     "host|lookup|getaddrinfo|host name|no address"))
		return MENTION_ERRNO;
	for (size_t i = 0; i < ARRAY_SIZE(paraphrases); i++)
		if (paraphrases[i].error == error && has_phrase(line, paraphrases[i].phrases))
			return paraphrases[i].mention;
	return MENTION_NONE;
}

enum naming {
	NAMES_NOTHING,
	NAMES_STEM,
	NAMES_FILE,
	NAMES_ALL
};

/* A linker is given libNAME.so as -lNAME. */
static bool names_library(const char *line, const char *name)
{
	size_t length = strcspn(name, ".");
	char option[64] = "-l";

	if (length <= 3 || length >= sizeof(option) || fnmatch("lib*.so", name, 0))
		return false;
	memcpy(option + 2, name + 3, length - 3);
	return line_has_word(line, option, length - 1);
}

/* A word such as "config" or "lock" is in many messages, so it counts only as part of a path. */
static bool names_file(const char *line, const char *name)
{
	size_t length = strlen(name);
	const char *at = strstr(line, name);

	if (length < SHORTEST_NAME || *name == '-' || !line_has_word(line, name, length))
		return false;
	return strpbrk(name, "._-0123456789") || at == line || at[-1] != ' ' || at[length] != ' ';
}

static enum naming naming_in(const char *line, const char *subject)
{
	const char *name = path_basename(subject), *port = strrchr(subject, ':');

	if ((name != subject || port) && line_has_word(line, subject, strlen(subject)))
		return NAMES_ALL;
	if (port && name == subject)
		return line_has_word(line, port + 1, strlen(port + 1)) ? NAMES_FILE : NAMES_NOTHING;
	if (names_file(line, name))
		return name == subject ? NAMES_ALL : NAMES_FILE;
	if (names_library(line, name))
		return NAMES_FILE;

	/* A module is asked for without its suffix. */
	size_t stem = strcspn(name, ".");

	return stem >= SHORTEST_NAME && *name != '-' && line_has_word(line, name, stem) ?
		       NAMES_STEM :
		       NAMES_NOTHING;
}

/* Many messages begin with the program's name, which many of its files have too. */
static const char *past_signature(const char *line, const struct suspect *suspect)
{
	const char *comm = suspect->event->task->comm, *colon = strchr(line, ':');
	size_t length = strnlen(comm, COMM_SIZE);

	if (!colon || (size_t)(colon - line) < length || memchr(line, ' ', colon - line) ||
	    memcmp(colon - length, comm, length) != 0)
		return line;
	return colon + 1;
}

static bool quotes_a_name(const char *line)
{
	return !fnmatch("* \"[! ]*\"*", line, 0) || !fnmatch("* '[! ]*'*", line, 0);
}

enum mention mention_in(const char *line, const struct suspect *suspect)
{
	const char *subject = subject_of(suspect->event);
	enum naming naming =
		subject ? naming_in(past_signature(line, suspect), subject) : NAMES_NOTHING;
	enum mention of_errno = mention_of_errno(line, suspect);

	if (naming == NAMES_STEM && suspect->is_background)
		naming = NAMES_NOTHING;
	/* It says that something else is missing, as in: role "shop" does not exist. */
	if (subject && !naming && suspect->error == ENOENT && !suspect->has_telling_cause &&
	    !strcasestr(line, errno_text(ENOENT)) && quotes_a_name(line))
		return MENTION_NONE;
	if (naming >= NAMES_FILE && of_errno == MENTION_ERRNO)
		return naming == NAMES_ALL ? MENTION_EXACT : MENTION_BOTH;
	if (naming >= NAMES_FILE || (naming == NAMES_STEM && of_errno && !suspect->severity))
		return MENTION_NAME;
	return MAX(of_errno, naming ? MENTION_VAGUE : MENTION_NONE);
}
