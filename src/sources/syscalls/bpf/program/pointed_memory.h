/*
 * Copies memory by the rules of copy_rules.h. Pointers in it are followed breadth first, and the
 * copies themselves are the queue, so that one small step serves every structure.
 */
#pragma once

#include "files.h"
#include "network_types.h"

/* Enough for the headers of several messages. */
#define NETLINK_BYTES 4096
#define NOTHING_TO_COPY (-1)

struct call_rules rules;

static __always_inline const struct copy_rule *rule_at(__u32 index)
{
	return &rules.copies.rules[at_most(index, COPY_RULES - 1)];
}

static __always_inline __u64 argument_at(const struct record_builder *builder, __u32 index)
{
	return builder->head.args[at_most(index, CALL_ARGUMENTS - 1)];
}

/* Returns whether there is more. A page at a time, so that an absent one spoils only the rest. */
__noinline int copy_piece(struct record_builder *builder)
{
	struct memory_copy *copy;
	__u64 size;

	if (!builder)
		return false;
	copy = &builder->copy;
	size = PAGE_BYTES - copy->from % PAGE_BYTES;
	size = at_most(copy->left < size ? copy->left : size, PAGE_BYTES);
	if (bpf_probe_read_user(buffer_end(&builder->out), size, (void *)copy->from))
		return false;
	builder->out.used += size;
	copy->from += size;
	copy->left -= size;
	return copy->left != 0;
}

/* Returns ITEM_UNREADABLE if it stopped early. */
static __always_inline int copy_memory(struct record_builder *builder, __u64 address, __u32 size)
{
	builder->copy.from = address;
	builder->copy.left = size;
#pragma nounroll
	for (int i = 0; i < LARGEST_STRING_SIZE / PAGE_BYTES + 2 && copy_piece(builder); i++)
		;
	return builder->copy.left ? ITEM_UNREADABLE : 0;
}

/* Returns the flags of the copy, or NOTHING_TO_COPY. */
__noinline int copy_by_rule(struct record_builder *builder, __u32 index, __u64 address, __u64 count)
{
	const struct copy_rule *rule = rule_at(index);
	__u64 limit, room;
	__s64 size;

	if (!builder || !index || !address || builder->out.used > ARGUMENTS_LIMIT ||
	    !copy_applies(rule, builder->head.result, builder->copy.succeeded))
		return NOTHING_TO_COPY;
	count = low_bytes(count, rule->count_size);
	if (rule->count_flags & COUNT_POINTED) {
		__u32 pointed;

		if (bpf_probe_read_user(&pointed, sizeof(pointed), (void *)count))
			return NOTHING_TO_COPY;
		count = pointed;
	}
	builder->copy.size = copy_size(rule, count, builder->head.result, builder->copy.succeeded);
	builder->copy.limit = copy_limit(rule, builder->copy.string_size);
	/* Read back from the map, these bring the verifier's many paths together again. */
	size = *(volatile __s64 *)&builder->copy.size;
	limit = *(volatile __u32 *)&builder->copy.limit;
	room = ARGUMENTS_LIMIT - builder->out.used;
	if (size < 0)
		return NOTHING_TO_COPY;
	limit = room < limit ? room : limit;
	builder->copy.flags = size > limit ? ITEM_CUT : 0;
	return copy_memory(builder, address, size < limit ? size : limit) |
	       *(volatile __u32 *)&builder->copy.flags;
}

static __always_inline __u64 copied_word(struct record_builder *builder, __u32 offset)
{
	builder->copy.word = offset;
	return *(__u64 *)buffer_at(&builder->out, &builder->copy.word);
}

/* Turns to the next region that was copied. Returns whether there is one. */
static __always_inline int scan_next_region(struct record_builder *builder)
{
	struct link_scan *scan = &builder->copy.scan;
	const struct region *region = buffer_at(&builder->out, &scan->next);

	if (scan->next >= builder->out.used)
		return false;
	scan->rule = region->rule;
	scan->address = region->address;
	scan->element = scan->next + sizeof(*region);
	scan->end = scan->element + region->length;
	scan->next = (scan->end + 7) & ~7;
	return true;
}

/* Returns whether there is more to do. */
__noinline int follow_link(struct record_builder *builder)
{
	const struct copy_rule *rule;
	const struct copy_link *link;
	struct link_scan *scan;
	struct region *region;
	__u32 at;
	int flags;

	if (!builder)
		return false;
	scan = &builder->copy.scan;
	rule = rule_at(scan->rule);
	if (scan->element >= scan->end || !rule->links[0].rule)
		return scan_next_region(builder);
	link = &rule->links[at_most(scan->link, COPY_LINKS - 1)];
	at = scan->element + link->offset;
	scan->region = builder->out.used;
	region = buffer_at(&builder->out, &scan->region);
	region->origin = scan->address + link->offset;
	region->address = low_bytes(copied_word(builder, at), link->size);
	region->rule = at + link->size <= scan->end ? link->rule : 0;
	if (++scan->link == COPY_LINKS || !rule->links[at_most(scan->link, COPY_LINKS - 1)].rule) {
		scan->link = 0;
		scan->element += rule->element_size;
		scan->address += rule->element_size;
	}
	builder->out.used += sizeof(*region);
	flags = copy_by_rule(builder, region->rule, region->address,
			     copied_word(builder, at + rule_at(link->rule)->count_at));
	region->flags = flags;
	region->length = builder->out.used - scan->region - sizeof(*region);
	builder->out.used = flags == NOTHING_TO_COPY ? scan->region : (builder->out.used + 7) & ~7;
	return true;
}

/* One step of a binary search. Returns whether another is needed. */
__noinline int narrow_cases(struct record_builder *builder, __u32 value)
{
	const struct copy_case *middle;
	struct case_search *search;
	__u32 index;

	if (!builder || builder->copy.search.low >= builder->copy.search.high)
		return false;
	search = &builder->copy.search;
	index = (search->low + search->high) / 2;
	middle = &rules.copies.cases[at_most(index, COPY_CASES - 1)];
	if (middle->value == value) {
		search->rule = middle->rule;
		return false;
	}
	if (middle->value < value)
		search->low = index + 1;
	else
		search->high = index;
	return true;
}

/* Returns the rule that the call's arguments select, or @index if that rule is no choice. */
__noinline int choose_rule(struct record_builder *builder, __u32 index)
{
	const struct copy_rule *rule = rule_at(index);
	__u32 value;

	if (!builder || !rule->case_count)
		return index;
	value = argument_at(builder, rule->selector) >> (rule->shift & 63) & rule->mask;
	builder->copy.search.low = rule->first_case;
	builder->copy.search.high = rule->first_case + rule->case_count;
	builder->copy.search.rule = rule->otherwise;
#pragma nounroll
	for (int i = 0; i <= __builtin_ctz(COPY_CASES) && narrow_cases(builder, value); i++)
		;
	return builder->copy.search.rule;
}

static __always_inline bool is_on_netlink(struct record_builder *builder)
{
	struct sock *socket = socket_of(file_of_argument(builder, (int)builder->head.args[0]));

	return BPF_CORE_READ(socket, __sk_common.skc_family) == AF_NETLINK;
}

/* Adds the memory that an argument points to, and as its payload whatever that points to. */
__noinline int add_pointed_memory(struct record_builder *builder, __u32 argument, __u32 index)
{
	const struct copy_rule *rule;
	struct link_scan *scan;
	int flags;

	if (!builder || !argument_at(builder, argument))
		return 0;
#pragma nounroll
	for (int i = 0; i < COPY_CHOICE_DEPTH && rule_at(index)->case_count; i++)
		index = choose_rule(builder, index);
	rule = rule_at(index);
	scan = &builder->copy.scan;
	scan->rule = index;
	scan->link = 0;
	scan->address = argument_at(builder, argument);
	item_begin(builder, ITEM_MEMORY, argument);
	scan->element = builder->out.used;
	flags = copy_by_rule(builder, index, scan->address,
			     argument_at(builder, rule->count_flags & COUNT_NEXT ? argument + 1 :
										   rule->count_at));
	if (flags == NOTHING_TO_COPY) {
		builder->out.used = builder->item;
		return 0;
	}
	scan->end = builder->out.used;
	item_end(builder, flags);
	if (!rule->links[0].rule)
		return 0;
	item_begin(builder, ITEM_PAYLOAD, argument);
	scan->next = builder->out.used;
#pragma nounroll
	for (int i = 0; i < COPY_STEPS && follow_link(builder); i++)
		;
	item_end(builder, 0);
	return 0;
}
