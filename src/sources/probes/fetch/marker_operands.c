#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "abi.h"
#include "marker_operands.h"

/* An assembler's register, of any width, as tracefs names it. */
static const char *read_register(const char *text, size_t length)
{
	char name[8];

	if (length && *text == '%')
		text++, length--;
	if (length < 2 || length >= sizeof(name))
		return NULL;
	memcpy(name, text, length);
	name[length] = '\0';
	if (isdigit((unsigned char)name[1]))
		return abi_register_name(strtoul(name + 1, NULL, 10));
	if (length == 2 && name[1] == 'l')
		name[1] = 'x';
	for (uint64_t number = 0; abi_register_name(number); number++)
		if (strstr(name, abi_register_name(number) + 1))
			return abi_register_name(number);
	return NULL;
}

/* "%edi", "-20(%rbp)" or "$5"; on arm64 "x0", "[sp, 12]" or "5". */
static struct operand read_operand(const char *text)
{
	struct operand operand = { STORAGE_NONE };
	const char *name, *comma = strchr(text, ',');
	char *end;
	int64_t number = strtoll(text + (*text == '$'), &end, 0);

	if (!*end && end != text) {
		operand.storage = STORAGE_VALUE;
		snprintf(operand.base, sizeof(operand.base), "\\0x%" PRIx64, (uint64_t)number);
		return operand;
	}
	if (*text == '[') {
		name = read_register(text + 1, strcspn(text + 1, ",]"));
		number = comma ? strtoll(comma + 1, NULL, 0) : 0;
	} else if (*end == '(' && !comma) {
		name = read_register(end + 1, strcspn(end + 1, ")"));
	} else {
		name = strchr(text, '(') ? NULL : read_register(text, strlen(text));
		return name ? operand_at(STORAGE_VALUE, name, 0) : operand;
	}
	return name ? operand_at(STORAGE_MEMORY, name, number) : operand;
}

void marker_list_variables(const char *operands, struct variables *out)
{
	static const char *const names[] = { "arg1", "arg2", "arg3", "arg4",  "arg5",  "arg6",
					     "arg7", "arg8", "arg9", "arg10", "arg11", "arg12" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *at, *text;
		long size = strtol(operands, &at, 10);
		struct operand operand;
		size_t length;

		at += *at == 'f';
		if (*at++ != '@' || size < -8 || size > 8)
			return;
		length = strcspn(at, *at == '[' ? "]" : " ");
		text = xstrndup(at, length);
		operand = read_operand(text);
		operand.type = c_type_integer((int32_t)size);
		vector_push(out, (struct variable){ names[i], true, operand });
		operands = at + length + (at[length] == ']');
		free(text);
	}
}
