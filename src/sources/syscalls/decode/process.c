/* Programs, children, limits and signals. */
#include <linux/prctl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "decode.h"

#define KERNEL_SIGNALS 64
#define KERNEL_SIGRTMIN 32

enum value_kind decode_argv(struct decoding *d)
{
	if (!d->memory)
		return VALUE_HEX;
	if (d->memory->flags & ITEM_UNREADABLE && !d->memory->length)
		return VALUE_UNREADABLE;
	buffer_add(d->text, item_data(d->memory), d->memory->length);
	if (d->text->length && d->text->data[d->text->length - 1])
		buffer_add_char(d->text, '\0');
	if (d->memory->flags & (ITEM_CUT | ITEM_UNREADABLE))
		buffer_add(d->text, "...", sizeof("..."));
	return VALUE_LIST;
}

void format_signal(struct buffer *out, int number)
{
	const char *name = number > 0 && number < KERNEL_SIGRTMIN ? sigabbrev_np(number) : NULL;

	if (name) {
		buffer_add_text(out, "SIG");
		buffer_add_text(out, number == SIGIO ? "IO" : name);
	} else if (number >= KERNEL_SIGRTMIN && number <= KERNEL_SIGNALS) {
		buffer_printf(out, "SIGRT_%d", number - KERNEL_SIGRTMIN);
	} else {
		buffer_add_signed(out, number);
	}
}

enum value_kind decode_signal(struct decoding *d)
{
	format_signal(d->text, (int32_t)d->number);
	return VALUE_TEXT;
}

/* A nearly full set is given by what it lacks. */
static void format_sigset(struct buffer *out, uint64_t set)
{
	if (__builtin_popcountll(set) > KERNEL_SIGNALS / 2) {
		buffer_add_char(out, '~');
		set = ~set;
	}
	buffer_add_char(out, '[');
	for (; set; set &= set - 1) {
		format_signal(out, __builtin_ctzll(set) + 1);
		if (set & (set - 1))
			buffer_add_char(out, ' ');
	}
	buffer_add_char(out, ']');
}

enum value_kind decode_sigset(struct decoding *d)
{
	uint64_t set;

	item_copy(&set, sizeof(set), d->memory);
	format_sigset(d->text, set);
	return VALUE_TEXT;
}

enum value_kind decode_sigaction(struct decoding *d)
{
	struct {
		uint64_t handler, flags, restorer, mask;
	} action;

	item_copy(&action, sizeof(action), d->memory);
	buffer_add_text(d->text, "{handler: ");
	if (action.handler <= 1)
		buffer_add_text(d->text, action.handler ? "SIG_IGN" : "SIG_DFL");
	else
		buffer_add_hex(d->text, action.handler);
	buffer_add_text(d->text, ", flags: ");
	constants_format_named(d->text, "action", (uint32_t)action.flags);
	buffer_add_text(d->text, ", mask: ");
	format_sigset(d->text, action.mask);
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_clone_flags(struct decoding *d)
{
	uint32_t flags = (uint32_t)d->number & ~CSIGNAL, on_exit = d->number & CSIGNAL;

	if (flags || !on_exit)
		constants_format_named(d->text, "clone", flags);
	if (flags && on_exit)
		buffer_add_char(d->text, '|');
	if (on_exit)
		format_signal(d->text, (int)on_exit);
	return VALUE_TEXT;
}

enum value_kind decode_clone_args(struct decoding *d)
{
	struct clone_args args;

	item_copy(&args, sizeof(args), d->memory);
	buffer_add_text(d->text, "{flags: ");
	constants_format_named(d->text, "clone", args.flags);
	buffer_add_text(d->text, ", exit_signal: ");
	format_signal(d->text, (int)args.exit_signal);
	buffer_printf(d->text, ", stack_size: %llu}", args.stack_size);
	return VALUE_TEXT;
}

void format_wait_status(struct buffer *out, int status)
{
	if (WIFEXITED(status)) {
		buffer_printf(out, "exited with %d", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		buffer_add_text(out, "continued");
	} else if (WIFSTOPPED(status)) {
		buffer_add_text(out, "stopped by ");
		format_signal(out, WSTOPSIG(status));
	} else {
		buffer_add_text(out, "killed by ");
		format_signal(out, WTERMSIG(status));
		buffer_add_text(out, WCOREDUMP(status) ? " (core dumped)" : "");
	}
}

enum value_kind decode_wait_status(struct decoding *d)
{
	int status;

	/* WNOHANG found no child, and wrote nothing. */
	if (!d->record->result)
		return VALUE_HEX;
	item_copy(&status, sizeof(status), d->memory);
	buffer_add_char(d->text, '[');
	format_wait_status(d->text, status);
	buffer_add_char(d->text, ']');
	return VALUE_TEXT;
}

enum value_kind decode_rlimit(struct decoding *d)
{
	uint64_t limits[2];

	item_copy(limits, sizeof(limits), d->memory);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		buffer_add_text(d->text, i ? ", max: " : "{cur: ");
		if (limits[i] == UINT64_MAX)
			buffer_add_text(d->text, "INFINITY");
		else
			buffer_add_unsigned(d->text, limits[i]);
	}
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_prctl_arg(struct decoding *d)
{
	switch ((uint32_t)d->record->args[0]) {
	case PR_SET_NAME:
		return decode_string(d);
	case PR_SET_PDEATHSIG:
		return decode_signal(d);
	case PR_SET_DUMPABLE:
	case PR_SET_KEEPCAPS:
	case PR_SET_NO_NEW_PRIVS:
	case PR_SET_CHILD_SUBREAPER:
	case PR_SET_TIMERSLACK:
	case PR_CAPBSET_READ:
	case PR_CAPBSET_DROP:
		return VALUE_UNSIGNED;
	default:
		return VALUE_HEX;
	}
}
