/* What the inspector reads from a recorded fault: code, pointed places and stack memory. */
#include "src/sources/faults/event/unpack.h"

#include <ttop/arch/register_names.h>

static struct event *make_event(struct event_type *type, struct field *fields, enum abi abi,
				const struct string *bytes)
{
	const struct register_name *names = register_names(abi, &type->field_count);
	struct value values[FAULT_FIRST_REGISTER + REGISTERS_MAX];
	struct event *event = xmalloc(event_size(ARRAY_SIZE(values)));

	for (size_t i = 0; i < type->field_count; i++)
		fields[i] = (struct field){ names[i].name, "regs" };
	type->fields = fields;
	for (size_t slot = 0; slot < ARRAY_SIZE(values); slot++)
		values[slot] = slot < FAULT_FIRST_REGISTER ? value_string(VALUE_BYTES, bytes) :
							     value_number(VALUE_HEX, slot << 12);
	event_pack(event, &(struct event){ .type = type }, values, ARRAY_SIZE(values));
	return event;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct string *bytes = string_alloc(data, size);
	struct field fields[REGISTERS_MAX];
	struct event_type type = { 0 };
	struct event *event = make_event(&type, fields, size ? data[0] : ABI_NONE, bytes);
	struct fault_stack stack = { 0 };
	struct listing listing = { 0 };
	struct buffer text = { 0 };
	struct registers registers;
	struct code_window code;

	fault_code(event, &code);
	disassemble(&code, &listing);
	if (listing.count && listing.items[listing.current].address != code.ip)
		abort();
	if (fault_registers(event, &registers))
		address_registers(&code, &registers, 0x123456);
	fault_format_pointer(&text, event, 0x1000);
	fault_unpack_stack(bytes->text, size, &stack);

	fault_stack_free(&stack);
	vector_free(&listing);
	buffer_free(&text);
	free(event);
	shared_put(bytes);
	return 0;
}
