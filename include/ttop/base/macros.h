#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate an argument twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Binary search: the first @index from @low on at which @is_before does not hold, or else @high. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @index is a declared name */
#define partition_point(index, low, high, is_before)                \
	({                                                          \
		uint64_t low_ = (low), high_ = (high);              \
		while (low_ < high_) {                              \
			uint64_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                              \
				low_ = index + 1;                   \
			else                                        \
				high_ = index;                      \
		}                                                   \
		low_;                                               \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
