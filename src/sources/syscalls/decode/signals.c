/* Signals, their sets and what comes with them. */
#include <signal.h>

#include "decoders.h"

#define KERNEL_SIGNALS 64
#define KERNEL_SIGRTMIN 32

void format_signal(struct buffer *out, int number)
{
	const char *name = constants_name(argument_type_find("signal_names"), (uint32_t)number);

	if (name)
		buffer_add_text(out, name);
	else if (number >= KERNEL_SIGRTMIN && number <= KERNEL_SIGNALS)
		buffer_printf(out, "SIGRT_%d", number - KERNEL_SIGRTMIN);
	else
		buffer_add_signed(out, number);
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
	format_sigset(d->text, d->number);
	return VALUE_TEXT;
}

enum value_kind decode_handler(struct decoding *d)
{
	if (d->number > 1)
		return VALUE_HEX;
	buffer_add_text(d->text, d->number ? "SIG_IGN" : "SIG_DFL");
	return VALUE_TEXT;
}

/* Each signal has codes of its own for what the kernel sends. */
static bool is_specific(uint64_t code)
{
	return (int32_t)code > 0 && (int32_t)code != SI_KERNEL;
}

enum value_kind decode_siginfo(struct decoding *d)
{
	uint64_t code = member_named(d, "code").number;

	d->keys[0] = member_named(d, "signo").number;
	/* waitid() found no child. */
	if (!d->keys[0] && !code) {
		buffer_add_text(d->text, "{}");
		return VALUE_TEXT;
	}
	if (is_specific(code))
		return decode_as_named(d, "kernel_signal");
	if ((int32_t)code == SI_SIGIO)
		return decode_as_named(d, "poll_signal");
	return decode_as_named(d, (int32_t)code == SI_TIMER ? "timer_signal" : "sent_signal");
}

enum value_kind decode_signal_code(struct decoding *d)
{
	return decode_as_named(d, is_specific(d->number) ? "kernel_code" : "signal_origin");
}

enum value_kind decode_child_status(struct decoding *d)
{
	return member_named(d->parent, "code").number == CLD_EXITED ? decode_signed(d) :
								      decode_signal(d);
}
