#include <ttop/base/buffer.h>
#include <ttop/base/notifier.h>

void notify(const struct notifier *notifier, const char *format, ...)
{
	struct buffer text = { 0 };

	buffer_add_arguments(&text, format);
	if (notifier->on_notice)
		notifier->on_notice(notifier->context, buffer_text(&text));
	buffer_free(&text);
}
