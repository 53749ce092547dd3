#include "types.h"

#include <ttop/arch/register_names.h>
#include <ttop/engine/for_sources.h>

#define DETAIL (FIELD_INTERNAL | FIELD_VARIES)

_Static_assert(FAULT_FIRST_REGISTER + REGISTERS_MAX <= FAULT_MESSAGE, "registers have room");

static const struct field common_fields[] = {
	{ "addr", NULL, FAULT_ADDRESS },
	{ "ip", NULL, FAULT_IP },
	{ "major", NULL, FAULT_MAJOR },
	{ "outcome", NULL, FAULT_OUTCOME },
	{ "mode", NULL, FAULT_MODE },
	{ "access", NULL, FAULT_ACCESS },
	{ "mapping", NULL, FAULT_MAPPING },
	{ "offset", NULL, FAULT_OFFSET },
	{ "symbol", NULL, FAULT_SYMBOL, FIELD_OPTIONAL },
	{ "symbol_offset", NULL, FAULT_SYMBOL_OFFSET, FIELD_OPTIONAL },
	{ "signal", NULL, FAULT_SIGNAL, FIELD_OPTIONAL },
	{ "cause", NULL, FAULT_CAUSE, FIELD_OPTIONAL },
	{ "message", NULL, FAULT_MESSAGE, FIELD_OPTIONAL },
	{ "duration_ns", NULL, FAULT_DURATION, FIELD_VARIES },
	{ "subject", NULL, FAULT_MAPPING, FIELD_INTERNAL },
	{ "mapping_start", NULL, FAULT_MAPPING_START, DETAIL },
	{ "mapping_end", NULL, FAULT_MAPPING_END, DETAIL },
	{ "protection", NULL, FAULT_PROTECTION, DETAIL },
	{ "resident", NULL, FAULT_RESIDENT, DETAIL },
	{ "resident_change", NULL, FAULT_RESIDENT_CHANGE, DETAIL },
	{ "code", NULL, FAULT_CODE, DETAIL },
	{ "pointed_mappings", NULL, FAULT_POINTED_MAPPINGS, DETAIL },
	{ "pointed_symbols", NULL, FAULT_POINTED_SYMBOLS, DETAIL },
	{ "stack_memory", NULL, FAULT_STACK_MEMORY, DETAIL },
	{ "variables", NULL, FAULT_VARIABLES, DETAIL },
};

const struct event_type *fault_type_add_with(struct source *source, const struct field *more,
					     size_t count)
{
	struct field fields[ARRAY_SIZE(common_fields) + REGISTERS_MAX];
	struct event_type model = { source->class, "fault", NULL, fields,
				    ARRAY_SIZE(common_fields) + count };

	memcpy(fields, common_fields, sizeof(common_fields));
	memcpy(fields + ARRAY_SIZE(common_fields), more, count * sizeof(*more));
	return engine_add_type(source->engine, &model);
}

const struct event_type *fault_type_add(struct source *source, enum abi abi)
{
	struct field registers[REGISTERS_MAX] = { 0 };
	size_t count;
	const struct register_name *names = register_names(abi, &count);

	for (size_t i = 0; i < count; i++)
		registers[i] = (struct field){ names[i].name, "regs",
					       (uint8_t)(FAULT_FIRST_REGISTER + i), FIELD_VARIES };
	return fault_type_add_with(source, registers, count);
}
