#include <ttop/base/buffer.h>
#include <ttop/base/notifier.h>

void notify(const struct notifier *notifier, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	if (notifier->on_notice)
		notifier->on_notice(notifier->context, buffer_text(&text));
	buffer_free(&text);
}
