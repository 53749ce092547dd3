/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                                          \
	do {                                                                 \
		const char *whole_ = (text);                                 \
		if (!strstr(whole_, part))                                   \
			fail_msg("\"%s\" is not in \"%s\"", (part), whole_); \
	} while (0)
