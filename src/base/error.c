#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ttop/base/error.h>
#include <ttop/base/limits.h>

/* Any call can run into a resource limit, and the remedy that its caller gives is then wrong. */
static void name_limit(struct error *err)
{
	static const int causes[] = { ENFILE, EMFILE, ENOMEM };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const char *reason = strerror(causes[i]), *remedy;
		char *at = strstr(err->text, reason);

		if (!at || !(remedy = limit_behind(causes[i])))
			continue;
		snprintf(at, err->text + sizeof(err->text) - at, "%s. %s", reason, remedy);
		return;
	}
}

void error_format(struct error *err, int status, const char *format, ...)
{
	struct error next = { .status = status };
	va_list args;

	va_start(args, format);
	vsnprintf(next.text, sizeof(next.text), format, args);
	va_end(args);
	name_limit(&next);
	*err = next;
}
