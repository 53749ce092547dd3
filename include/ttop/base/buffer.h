/* A growable run of bytes or text. A zeroed one is empty. */
#pragma once

#include <stdarg.h>
#include <string.h>
#include <ttop/base/macros.h>

struct buffer {
	char *data; /* ends with a NUL after buffer_text(), and after anything was added */
	size_t length, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);

/* Room for @more bytes and a NUL; the caller adds what it wrote to the length. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (!buffer->data || buffer->capacity - buffer->length <= more)
		buffer_grow(buffer, more);
	return buffer->data + buffer->length;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
	if (!length)
		return;

	char *end = buffer_reserve(buffer, length);

	memcpy(end, data, length);
	end[length] = '\0';
	buffer->length += length;
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
	buffer_add(buffer, &c, 1);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

/* The contents as a C string, valid until the buffer changes. */
static inline const char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 0) = '\0';
	return buffer->data;
}

static inline void buffer_clear(struct buffer *buffer)
{
	buffer->length = 0;
}

/* The contents as a C string that the caller frees. The buffer is empty afterwards. */
char *buffer_take(struct buffer *buffer);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
/* In a function like printf(): adds what its @format and the arguments after that come to. */
#define buffer_add_arguments(buffer, format)           \
	do {                                           \
		va_list args_;                         \
		va_start(args_, format);               \
		buffer_vprintf(buffer, format, args_); \
		va_end(args_);                         \
	} while (0)

/* For hot paths, where printf would cost more than everything else. */
void buffer_add_repeat(struct buffer *buffer, char c, size_t count);
void buffer_add_unsigned(struct buffer *buffer, uint64_t number);
void buffer_add_signed(struct buffer *buffer, int64_t number);
/* With "0x". */
void buffer_add_hex(struct buffer *buffer, uint64_t number);
/* @scaled / 10^@decimals, right-aligned in @width: (1500, 3, 7) is "  1.500". */
void buffer_add_fixed(struct buffer *buffer, uint64_t scaled, int decimals, int width);
