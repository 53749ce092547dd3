#include <ctype.h>
#include <string.h>
#include <ttop/base/macros.h>
#include <ttop/explain/complaints.h>

#define LONGEST_LINE 1024

/* "HTTP/1.1 502", as a server answers, or "HTTP/1.1" 502", as it logs. */
static bool has_bad_status(const char *line)
{
	const char *version = strstr(line, "http/1.");
	const char *space = version ? strchr(version, ' ') : NULL;

	return space && space - version <= 9 && (space[1] == '4' || space[1] == '5');
}

bool line_is_complaint(const char *line)
{
	static const char *const words[] = {
		"error",      "fail",	     "fatal",	    "panic",	   "exception", "abort",
		"assert",     "warn",	     "emerg",	    "crit",	   "cannot",	"can't",
		"couldn't",   "unable",	     " not ",	    "no such",	   "no space",	"no route",
		"denied",     "refused",     "in use",	    "too many",	   "too large", "too long",
		"busy",	      "locked",	     "unavailable", "timed out",   "timeout",	"reset by",
		"broken",     "invalid",     "read-only",   "unreachable", "exists",	"exceeded",
		"missing",    "bad ",	     "unknown",	    "a directory", "out of",	"errno",
		"unreadable", "unsupported", "problem",
	};
	char lower[LONGEST_LINE];
	size_t length = strnlen(line, sizeof(lower) - 1);

	for (size_t i = 0; i < length; i++)
		lower[i] = (char)tolower((unsigned char)line[i]);
	lower[length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strstr(lower, words[i]))
			return true;
	return has_bad_status(lower);
}

enum gravity line_gravity(const char *line, const char *comm)
{
	static const char *const labels[] = { "error", "fatal", "exception",
					      "panic", "emerg", "assert" };
	size_t length = strlen(comm);
	enum gravity gravity = GRAVITY_COMPLAINT;

	/* The frames of a Java or Node traceback have such words in their names. */
	if (!strncmp(line, "at ", 3) || !line_is_complaint(line))
		return GRAVITY_NONE;
	if (!strncmp(line, comm, length) && line[length] == ':')
		gravity = GRAVITY_GRAVE;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		for (const char *at = line; (at = strcasestr(at, labels[i]));) {
			at += strlen(labels[i]);
			if (*at == ':' || *at == ']')
				return GRAVITY_LABELLED;
			gravity = GRAVITY_GRAVE;
		}
	}
	return gravity;
}
