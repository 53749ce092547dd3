#include <stdio.h>

#include "abi.h"
#include "string_types.h"

#ifdef __x86_64__
static const char *const registers[] = {
	"%ax", "%dx", "%cx",  "%bx",  "%si",  "%di",  "%bp",  "%sp",
	"%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15",
};
static const uint8_t argument_registers[] = { 5, 4, 1, 2, 8, 9 };
#define RESULT_ADDRESS_TAKES_ARGUMENT true
#else
static const char *const registers[] = {
	"%x0",	"%x1",	"%x2",	"%x3",	"%x4",	"%x5",	"%x6",	"%x7",	"%x8",	"%x9",	"%x10",
	"%x11", "%x12", "%x13", "%x14", "%x15", "%x16", "%x17", "%x18", "%x19", "%x20", "%x21",
	"%x22", "%x23", "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",	"%sp",
};
static const uint8_t argument_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
#define RESULT_ADDRESS_TAKES_ARGUMENT false
#endif

#define WORD_SIZE 8
#define FLOAT_REGISTERS 8

const char *abi_register_name(uint64_t number)
{
	return number < ARRAY_SIZE(registers) ? registers[number] : NULL;
}

struct operand abi_argument(size_t index)
{
	size_t in_registers = ARRAY_SIZE(argument_registers);

	if (index < in_registers)
		return operand_at(STORAGE_VALUE, registers[argument_registers[index]], 0);
	return operand_at(STORAGE_MEMORY, "%sp",
			  (int64_t)(ABI_RETURN_POP + WORD_SIZE * (index - in_registers)));
}

/* Whether it is passed as an integer is: one, or a record around one such as kuid_t. */
static bool is_one_word(const struct c_type *type, int depth)
{
	struct c_shape shape = c_type_shape(type);
	struct c_members members = { 0 };
	bool integers;

	if (shape.size > WORD_SIZE || !shape.size || depth > 3)
		return false;
	if (shape.class != C_RECORD)
		return shape.class == C_INTEGER || shape.class == C_POINTER;
	c_record_members(type, &members);
	integers = members.count <= 8 * WORD_SIZE;
	vector_for_each(member, &members)
		integers = integers && is_one_word(&member->type, depth + 1);
	vector_free(&members);
	return integers;
}

/* A view takes two registers, and a string that owns its text is passed by its address. */
static struct operand string_argument(enum string_class class, size_t index)
{
	struct operand operand = abi_argument(index);

	operand.storage = class == STRING_VIEW ? STORAGE_PAIR : STORAGE_MEMORY;
	if (class == STRING_VIEW)
		operand.second = registers[argument_registers[index + 1]];
	return operand;
}

bool abi_name_saved_argument(struct operand *operand)
{
	char *name = strchr(operand->base, '%');
	size_t length = name ? strcspn(name, ")") : 0;

	for (size_t i = 0; name && i < ARRAY_SIZE(argument_registers); i++) {
		const char *own = registers[argument_registers[i]];

		if (strncmp(name, own, length) != 0 || own[length] ||
		    operand->storage == STORAGE_PAIR)
			continue;

		char *base = xasprintf("%.*s$arg%zu%s", (int)(name - operand->base), operand->base,
				       i + 1, name + length);

		snprintf(operand->base, sizeof(operand->base), "%s", base);
		free(base);
		return true;
	}
	return false;
}

struct operand abi_parameter(const struct c_signature *signature, size_t index)
{
	struct c_shape result = c_type_shape(&signature->result);
	struct operand operand = { STORAGE_NONE };
	size_t words = RESULT_ADDRESS_TAKES_ARGUMENT && result.class == C_RECORD &&
		       (result.size > 2 * (uint64_t)WORD_SIZE ||
			string_type_of(&signature->result).class > STRING_VIEW);
	size_t floats = 0;

	for (size_t i = 0; i <= index; i++) {
		const struct c_type *type = &signature->parameters.items[i].type;
		struct c_shape shape = c_type_shape(type);
		enum string_class string = string_type_of(type).class;

		if (shape.class == C_FLOAT && shape.size <= WORD_SIZE && floats < FLOAT_REGISTERS) {
			floats++;
			continue;
		}
		if (string ? words + (string == STRING_VIEW) >= ARRAY_SIZE(argument_registers) :
			     !is_one_word(type, 0))
			break;
		if (i == index)
			operand = string ? string_argument(string, words) : abi_argument(words);
		words += 1 + (string == STRING_VIEW);
	}
	operand.type = signature->parameters.items[index].type;
	return operand;
}
