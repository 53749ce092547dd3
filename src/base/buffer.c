#include <stdio.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

#define MAX_DIGITS 24

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->data =
		vector_grow(buffer->data, &buffer->capacity, MAX(buffer->length + more + 1, 64), 1);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

char *buffer_take(struct buffer *buffer)
{
	buffer_text(buffer);

	char *text = buffer->data;

	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	char *end = buffer_reserve(buffer, 64);
	size_t room = buffer->capacity - buffer->length;
	va_list again;

	va_copy(again, args);

	int length = vsnprintf(end, room, format, args);

	if (length > 0 && (size_t)length >= room)
		vsnprintf(buffer_reserve(buffer, length), (size_t)length + 1, format, again);
	va_end(again);
	buffer->length += MAX(length, 0);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	buffer_add_arguments(buffer, format);
}

void buffer_add_repeat(struct buffer *buffer, char c, size_t count)
{
	memset(buffer_reserve(buffer, count), c, count);
	buffer->length += count;
	buffer_text(buffer);
}

void buffer_add_fixed(struct buffer *buffer, uint64_t scaled, int decimals, int width)
{
	char digits[MAX_DIGITS], *end = digits + sizeof(digits), *at = end;

	for (int place = 0; scaled || place <= decimals; place++, scaled /= 10) {
		if (decimals && place == decimals)
			*--at = '.';
		*--at = (char)('0' + scaled % 10);
	}
	if (width > end - at)
		buffer_add_repeat(buffer, ' ', width - (end - at));
	buffer_add(buffer, at, end - at);
}

void buffer_add_unsigned(struct buffer *buffer, uint64_t number)
{
	buffer_add_fixed(buffer, number, 0, 0);
}

void buffer_add_signed(struct buffer *buffer, int64_t number)
{
	if (number < 0)
		buffer_add_char(buffer, '-');
	buffer_add_unsigned(buffer, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void buffer_add_hex(struct buffer *buffer, uint64_t number)
{
	char digits[MAX_DIGITS], *end = digits + sizeof(digits), *at = end;

	do
		*--at = "0123456789abcdef"[number & 15];
	while (number >>= 4);
	*--at = 'x';
	*--at = '0';
	buffer_add(buffer, at, end - at);
}
