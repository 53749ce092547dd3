/*
 * What to copy for an argument that points to memory. catalog/copy_plan.c makes these rules from
 * the types. The BPF program follows them in the kernel, and proc/late_read.c from outside.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define COPY_RULES 1024
#define COPY_CASES 1024
#define COPY_LINKS 4
/* How often one choice may lead to another. */
#define COPY_CHOICE_DEPTH 3
/* For one argument: pointers that are followed, and copies that are searched for pointers. */
#define COPY_STEPS 256
#define DEFAULT_STRING_SIZE 64
#define LARGEST_STRING_SIZE 32768

enum copy_condition {
	COPY_ALWAYS,
	COPY_ON_SUCCESS,
	COPY_ON_RESULT,	      /* of more than 0 */
	COPY_ON_INTERRUPTION, /* of a relative sleep */
};

enum count_flag {
	/* Where the count is. Without any of these, it is fixed. */
	COUNT_ARGUMENT = 1 << 0,
	COUNT_NEXT = 1 << 1,
	COUNT_MEMBER = 1 << 2, /* of the structure that holds the pointer */
	/* What it means. */
	COUNT_POINTED = 1 << 3,	 /* it is the address of a 32-bit count */
	COUNT_RETURNED = 1 << 4, /* a success has a smaller one as its result */
	COUNT_BITS = 1 << 5,
	COUNT_IN_BYTES = 1 << 6,
	COUNT_SINGLE = 1 << 7, /* it is the size of one structure, which may have grown */
	COUNT_WIDE = 1 << 8,   /* the argument is no int */
};

#define COUNT_VARIES (COUNT_ARGUMENT | COUNT_NEXT | COUNT_MEMBER)

/* A pointer in each element. */
struct copy_link {
	__u8 offset, size;
	__u16 rule; /* 0 after the last */
};

/* Rule 0 copies nothing. */
struct copy_rule {
	__u16 count_flags, count;
	__s8 count_at; /* an argument's index, or a member's distance from the pointer */
	__u8 count_size;
	__u8 condition;
	bool grows; /* the limit is at least the string size */
	__u16 header_size, element_size, limit;
	/* With cases, the rule only chooses another one by some bits of an argument. */
	__u16 case_count, first_case, otherwise;
	__u8 selector, shift;
	__u32 mask;
	struct copy_link links[COPY_LINKS];
};

struct copy_case {
	__u32 value, rule;
};

struct copy_rules {
	struct copy_rule rules[COPY_RULES];
	struct copy_case cases[COPY_CASES]; /* those of one rule ascend */
};

/* An argument's payload is a list of these. Each has its data after it, padded to 8 bytes. */
struct region {
	__u64 origin; /* the address of the pointer that led here */
	__u64 address;
	__u32 length;
	__u16 rule;
	__u16 flags; /* enum item_flag */
};

static inline bool copy_applies(const struct copy_rule *rule, __s64 result, bool succeeded)
{
	const __s64 restart_block = 516;

	if (rule->condition == COPY_ON_INTERRUPTION)
		return result == -restart_block;
	return rule->condition == COPY_ALWAYS ||
	       (succeeded && (result > 0 || rule->condition == COPY_ON_SUCCESS));
}

static inline __u64 low_bytes(__u64 number, __u64 size)
{
	return size < 8 ? number & ((1ULL << 8 * size) - 1) : number;
}

/* In bytes. -1 for a negative int, with which the kernel reads nothing. */
static inline __s64 copy_size(const struct copy_rule *rule, __u64 count, __s64 result,
			      bool succeeded)
{
	const __u64 plenty = 1 << 30;

	if (!(rule->count_flags & COUNT_VARIES))
		count = rule->count;
	else if ((rule->count_size == 4 || rule->count_flags & COUNT_POINTED) && (__s32)count < 0)
		return -1;
	if (rule->count_flags & COUNT_RETURNED && succeeded && (__u64)result < count)
		count = (__u64)result;
	if (count > plenty)
		count = plenty;
	if (rule->count_flags & COUNT_BITS)
		return (__s64)((count + 7) / 8);
	if (rule->count_flags & COUNT_IN_BYTES)
		return (__s64)count;
	return (__s64)(rule->header_size + count * rule->element_size);
}

static inline __u32 copy_limit(const struct copy_rule *rule, __u32 string_size)
{
	return rule->header_size +
	       (rule->grows && string_size > rule->limit ? string_size : rule->limit);
}
