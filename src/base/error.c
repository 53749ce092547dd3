#include <stdarg.h>
#include <stdio.h>
#include <ttop/base/error.h>

void error_format(struct error *err, int status, const char *format, ...)
{
	struct error next = { .status = status };
	va_list args;

	va_start(args, format);
	vsnprintf(next.text, sizeof(next.text), format, args);
	va_end(args);
	*err = next;
}
