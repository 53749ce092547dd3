#include <errno.h>
#include <string.h>
#include <ttop/base/errnos.h>
#include <ttop/base/units.h>

/* The kernel's own codes, which no user header defines. Some of them do reach programs. */
static const struct internal_errno {
	const char *name, *text;
	int number;
	bool restart;
} internal[] = {
	{ "ERESTARTSYS", "Interrupted, restarts if the handler has SA_RESTART", 512, true },
	{ "ERESTARTNOINTR", "Interrupted, always restarts", 513, true },
	{ "ERESTARTNOHAND", "Interrupted, restarts unless a handler runs", 514, true },
	{ "ENOIOCTLCMD", "No such ioctl command", 515, false },
	{ "ERESTART_RESTARTBLOCK", "Interrupted, resumes through restart_syscall", 516, true },
	{ "EPROBE_DEFER", "The driver asks to be probed again", 517, false },
	{ "EOPENSTALE", "A stale directory entry was found while opening", 518, false },
	{ "ENOPARAM", "No such parameter", 519, false },
	{ "ENOTSUPP", "Not supported by the kernel", 524, false },
};

static const struct internal_errno *find_internal(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(internal); i++)
		if (internal[i].number == number)
			return &internal[i];
	return NULL;
}

const char *errno_name(int number)
{
	const char *name = number > 0 ? strerrorname_np(number) : NULL;
	const struct internal_errno *code = name ? NULL : find_internal(number);

	return code ? code->name : name;
}

const char *errno_text(int number)
{
	const char *text = strerrordesc_np(number);
	const struct internal_errno *code = text ? NULL : find_internal(number);

	return code ? code->text : text ? text : "Unknown error";
}

int errno_parse(const char *text)
{
	struct error ignored;
	uint64_t given;

	/* Names are the usual input, and wording the error for each would be slow. */
	if (*text != 'E' && !parse_number(text, 1, ERRNO_MAX, &given, &ignored))
		return (int)given;
	if (!strcasecmp(text, "EWOULDBLOCK"))
		return EWOULDBLOCK;
	if (!strcasecmp(text, "ENOTSUP"))
		return ENOTSUP;
	if (!strcasecmp(text, "EDEADLOCK"))
		return EDEADLOCK;
	for (int number = 1; number <= internal[ARRAY_SIZE(internal) - 1].number; number++) {
		const char *name = errno_name(number);

		if (name && !strcasecmp(name, text))
			return number;
	}
	return 0;
}

bool errno_is_restart(int number)
{
	const struct internal_errno *code = find_internal(number);

	return code && code->restart;
}
