#include "catalog.h"

#include <stdio.h>
#include <ttop/arch/syscall_numbers.h>
#include <ttop/base/memory.h>

/* Each number gets a name and an event type of its own, so their count needs a bound. */
#define MAX_UNPLANNED 256
#define UNKNOWN_SIGNATURE "arg0:hex arg1:hex arg2:hex arg3:hex arg4:hex arg5:hex"

struct description {
	const char *name, *signature, *alias;
};

#define CALL(name, signature) { #name, signature, NULL },
#define ALIAS(name, other) { #name, NULL, #other },

/* In the order of strcmp(). */
static const struct description descriptions[] = {
#include "calls.def"
};

static const struct description i386_descriptions[] = {
#include "calls_i386.def"
};

/* The fields of a struct io_uring_sqe, whose layout is part of the ABI. */
#define NONE         \
	{            \
		0, 0 \
	}
#define FD           \
	{            \
		4, 4 \
	}
#define OFF          \
	{            \
		8, 8 \
	}
#define ADDR          \
	{             \
		16, 8 \
	}
#define LEN           \
	{             \
		24, 4 \
	}
#define OP_FLAGS      \
	{             \
		28, 4 \
	}
#define SPLICE_FD     \
	{             \
		44, 4 \
	}
#define ADDR3         \
	{             \
		48, 8 \
	}
#define OPERATION(name, signature, ...) { #name, signature, { __VA_ARGS__ } },

static const struct operation {
	const char *name, *signature;
	struct entry_field fields[CALL_ARGUMENTS];
} operations[] = {
#include "operations.def"
}, unknown_operation = { NULL, "fd:int addr:hex len:hex off:hex", { FD, ADDR, LEN, OFF } };

static const struct operation *operation_of(int opcode)
{
	return (size_t)opcode < ARRAY_SIZE(operations) ? &operations[opcode] : &unknown_operation;
}

static int compare_description(const void *name, const void *description)
{
	return strcmp(name, ((const struct description *)description)->name);
}

static const char *native_signature(const char *name)
{
	const struct description *found = bsearch(name, descriptions, ARRAY_SIZE(descriptions),
						  sizeof(*descriptions), compare_description);

	return found ? found->signature : NULL;
}

static const char *i386_signature(const char *name)
{
	static const char *const suffixes[] = { "", "_time64", "64", "32" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(i386_descriptions); i++) {
		const struct description *found = &i386_descriptions[i];

		if (!strcmp(found->name, name))
			return found->alias ? native_signature(found->alias) : found->signature;
	}
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t stem = length - MIN(length, strlen(suffixes[i]));
		const char *signature;
		char plain[40];

		snprintf(plain, sizeof(plain), "%.*s", (int)stem, name);
		signature = strcmp(name + stem, suffixes[i]) ? NULL : native_signature(plain);
		if (signature)
			return signature;
	}
	return NULL;
}

static void set_result(struct syscall *call, const char *result)
{
	call->returns_fd = !strcmp(result, "fd");
	call->returns_address = !strcmp(result, "address");
	if (!strcmp(result, "never"))
		call->plan_flags |= PLAN_NEVER_RETURNS;
	else if (!strcmp(result, "program"))
		call->plan_flags |= PLAN_EXECUTES;
	else if (!strcmp(result, "child"))
		call->plan_flags |= PLAN_FORKS;
	else if (!strcmp(result, "context"))
		call->plan_flags |= PLAN_NEVER_FAILS;
}

static void add_argument(struct syscall *call, const char *name, const char *type_name)
{
	int index = call->argument_count++;
	struct argument *argument = &call->arguments[index];
	enum capture_kind kind;

	snprintf(argument->name, sizeof(argument->name), "%s", name);
	argument->type = argument_type_find(type_name);
	kind = argument->type->capture;
	if (kind == CAPTURE_PATH && call->path == NO_ARGUMENT)
		call->path = index;
	if ((kind == CAPTURE_FD || kind == CAPTURE_DIRFD) && call->descriptor == NO_ARGUMENT)
		call->descriptor = index;
	if (argument->type->direction &&
	    argument->type->target->flags & (TYPE_ADDRESS | TYPE_MESSAGE))
		call->address = index;
	call->has_peer |= !strcmp(type_name, "message");
	if (argument->type->flags & TYPE_SUBJECT && call->subject == NO_ARGUMENT)
		call->subject = index;
}

static void parse_signature(struct syscall *call, const char *signature)
{
	char copy[512], *rest = copy, *word;

	snprintf(copy, sizeof(copy), "%s", signature);
	while ((word = strsep(&rest, " ")) && *word) {
		char *type = strchr(word, ':');

		if (!type) {
			set_result(call, rest ? rest : "");
			return;
		}
		*type++ = '\0';
		if (call->argument_count < CALL_ARGUMENTS)
			add_argument(call, word, type);
	}
}

static uint16_t special_plan_flag(const char *name)
{
	if (!strcmp(name, "connect"))
		return PLAN_CONNECT;
	if (!strcmp(name, "getsockopt"))
		return PLAN_GETSOCKOPT;
	if (!strcmp(name, "ioctl"))
		return PLAN_IOCTL;
	if (!strncmp(name, "mmap", strlen("mmap")))
		return PLAN_MMAP;
	return strncmp(name, "fcntl", strlen("fcntl")) ? 0 : PLAN_FCNTL;
}

/* Calls from this number on were never narrow. */
#define FIRST_TIME64_CALL 403

static enum layout layout_of(const struct syscall *call)
{
	const char *end = call->name + strlen(call->name) - 2;

	if (!call->compat)
		return LAYOUT_NATIVE;
	return call->number >= FIRST_TIME64_CALL || !strcmp(end, "64") || !strcmp(end, "32") ?
		       LAYOUT_I386_WIDE :
		       LAYOUT_I386;
}

static void plan_captures(struct catalog *catalog, struct syscall *call)
{
	for (int i = 0; i < call->argument_count; i++) {
		const struct argument_type *type = call->arguments[i].type;
		struct capture *capture = &call->arguments[i].capture;

		capture->rule = copy_plan_add(&catalog->copy_plan, type, call->layout);
		if (capture->rule || type->capture != CAPTURE_BY_RULE)
			capture->kind = type->capture;
		if (call->has_peer && i == 1)
			capture->flags |= CAPTURE_OF_SOCKET;
		if (type->flags & TYPE_ADDRESS && type->direction == DIRECTION_IN)
			capture->flags |= CAPTURE_IS_ADDRESS;
	}
}

static struct syscall *syscall_alloc(struct catalog *catalog, bool compat, int number,
				     const char *name, const char *signature)
{
	struct syscall *call = xnew(struct syscall);

	call->number = number;
	call->compat = compat;
	call->known = name;
	call->path = call->descriptor = call->subject = call->address = NO_ARGUMENT;
	if (name)
		snprintf(call->name, sizeof(call->name), "%s", name);
	else
		snprintf(call->name, sizeof(call->name), "syscall_%d", number);
	call->layout = layout_of(call);
	call->plan_flags = special_plan_flag(call->name);
	parse_signature(call, signature ? signature : UNKNOWN_SIGNATURE);
	plan_captures(catalog, call);
	if (call->path != NO_ARGUMENT)
		call->subject = call->path;
	return call;
}

static void syscall_free(void *memory)
{
	struct syscall *call = memory;

	for (int i = 0; call && i < call->argument_count; i++)
		shared_put(call->arguments[i].last_text);
	free(call);
}

static struct syscall *operation_alloc(struct catalog *catalog, int opcode)
{
	const struct operation *operation = operation_of(opcode);
	struct syscall *call =
		syscall_alloc(catalog, false, opcode, operation->name, operation->signature);

	call->is_operation = true;
	if (!operation->name)
		snprintf(call->name, sizeof(call->name), "opcode_%d", opcode);
	return call;
}

void catalog_init(struct catalog *catalog)
{
	for (int opcode = 0; opcode < URING_OPCODES; opcode++)
		catalog->operations[opcode] = operation_alloc(catalog, opcode);
	for (int number = 0; number < PLANNED_NUMBERS - 1; number++) {
		const char *name = syscall_native_name(number);

		if (name)
			catalog->planned[0][number] =
				syscall_alloc(catalog, false, number, name, native_signature(name));
		name = syscall_compat_name(number);
		if (name)
			catalog->planned[1][number] =
				syscall_alloc(catalog, true, number, name, i386_signature(name));
	}
}

void catalog_free(struct catalog *catalog)
{
	for (size_t number = 0; number < PLANNED_NUMBERS - 1; number++) {
		syscall_free(catalog->planned[0][number]);
		syscall_free(catalog->planned[1][number]);
	}
	for (size_t opcode = 0; opcode < URING_OPCODES; opcode++)
		syscall_free(catalog->operations[opcode]);
	map_free(&catalog->unplanned, syscall_free);
	syscall_free(catalog->other);
	copy_plan_free(&catalog->copy_plan);
}

void catalog_add(struct catalog *catalog, int number, const char *name, const char *signature)
{
	const char *described = native_signature(name);
	struct syscall **slot;

	if (number < 0 || number >= PLANNED_NUMBERS - 1)
		return;
	slot = &catalog->planned[0][number];
	if (*slot && (*slot)->known)
		return;
	syscall_free(*slot);
	*slot = syscall_alloc(catalog, false, number, name, described ? described : signature);
}

struct syscall *catalog_find(struct catalog *catalog, bool compat, int number)
{
	uint64_t key = (uint64_t)compat << 32 | (uint32_t)number;
	struct syscall *call;

	if (number >= 0 && number < PLANNED_NUMBERS - 1) {
		struct syscall **slot = &catalog->planned[compat][number];

		if (!*slot)
			*slot = syscall_alloc(catalog, compat, number, NULL, NULL);
		return *slot;
	}
	call = map_get(&catalog->unplanned, key);
	if (call)
		return call;
	if (catalog->unplanned.count == MAX_UNPLANNED) {
		if (!catalog->other)
			catalog->other = syscall_alloc(catalog, false, -1, "syscall_other", NULL);
		return catalog->other;
	}
	call = syscall_alloc(catalog, compat, number, NULL, NULL);
	map_put(&catalog->unplanned, key, call);
	return call;
}

const struct syscall *catalog_find_name(const struct catalog *catalog, const char *name)
{
	for (size_t number = 0; number < PLANNED_NUMBERS - 1; number++) {
		const struct syscall *call = catalog->planned[0][number];

		if (call && !strcmp(call->name, name))
			return call;
	}
	return NULL;
}

bool call_address(const struct syscall *call, const struct record_items *items,
		  struct address_item *out)
{
	return call->address != NO_ARGUMENT &&
	       argument_address(&(struct call_argument){ items, call->address,
							 call->arguments[call->address].type,
							 call->layout },
				out);
}

struct syscall *catalog_find_operation(const struct catalog *catalog, int opcode)
{
	return catalog->operations[(unsigned int)opcode % URING_OPCODES];
}

struct entry_field operation_field(const struct syscall *operation, int index)
{
	return operation_of(operation->number)->fields[index];
}
