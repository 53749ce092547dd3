/* Copying through the terminal, which works over SSH. */
#include "saving.h"
#include "ui/screen/screen_private.h"

/* Terminals drop longer OSC 52 sequences. */
#define MAX_CLIPBOARD_BYTES 74000

static void add_base64(struct buffer *out, const unsigned char *bytes, size_t length)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < length; at += 3) {
		size_t count = MIN(length - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_add_char(
				out, (char)(i > count ? '=' : digits[group >> (18 - 6 * i) & 63]));
	}
}

/* sudo and ssh drop $TMUX, but pass $TERM on. */
static bool may_be_in_tmux(void)
{
	const char *terminal = getenv("TERM") ?: "";

	return getenv("TMUX") || !strncmp(terminal, "tmux", 4) || !strncmp(terminal, "screen", 6);
}

void save_to_clipboard(struct screen *screen, const struct event *event)
{
	struct view *view = pane_view(screen->pane);
	struct buffer text = { 0 };

	if (event)
		save_format_event(screen, event, &text);
	else if (view->class->save)
		view->class->save(view, &text);
	if (!text.length) {
		screen_notice(screen, "Nothing is selected to copy.");
	} else if (text.length > MAX_CLIPBOARD_BYTES) {
		screen_notice(screen, "That is too long for the clipboard. s saves it to a file.");
	} else {
		buffer_add_text(&screen->to_terminal, "\033]52;c;");
		add_base64(&screen->to_terminal, (const unsigned char *)text.data, text.length);
		buffer_add_char(&screen->to_terminal, '\a');
		screen_notice(screen, "Copied, if the terminal allows OSC 52.%s",
			      may_be_in_tmux() ? " tmux needs: tmux set -s set-clipboard on" : "");
	}
	buffer_free(&text);
}
