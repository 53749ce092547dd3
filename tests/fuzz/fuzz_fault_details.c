/* What the inspector reads of a fault: code, pointed places, stack memory and variables. */
#include "src/sources/faults/event/unpack.h"

#include <ttop/arch/register_names.h>
#include <ttop/callchain/variables.h>

static struct event *make_event(struct event_type *type, struct field *fields, enum abi abi,
				const struct string *bytes)
{
	const struct register_name *names = register_names(abi, &type->field_count);
	struct value values[FAULT_SLOT_COUNT];
	struct event *event = xmalloc(event_size(ARRAY_SIZE(values)));

	for (size_t i = 0; i < type->field_count; i++)
		fields[i] = (struct field){ names[i].name, "regs" };
	type->fields = fields;
	for (size_t slot = 0; slot < ARRAY_SIZE(values); slot++)
		values[slot] = slot < FAULT_FIRST_REGISTER || slot >= FAULT_MESSAGE ?
				       value_string(VALUE_BYTES, bytes) :
				       value_number(VALUE_HEX, slot << 12);
	event_pack(event, &(struct event){ .type = type }, values, ARRAY_SIZE(values));
	return event;
}

static void read_crash(const struct event *event, const struct string *bytes, struct buffer *text)
{
	struct frame frame = { 0, location_alloc_named(&(struct location){ 0 }) };
	struct intern_cache cache = { 0 };
	const struct stack *stack = stack_intern(&cache, &frame, 1, STACK_COMPLETE);
	struct stack_line line = { 0 };
	struct variable variable;
	size_t length = 0;

	stack_next_line(stack, &line);
	for (size_t at = 0; variables_next(bytes, stack, &line, &at, &variable);)
		variable_format(text, &variable);
	for (const char *message = NULL; fault_next_message_line(event, &message, &length);)
		buffer_add(text, message, length);
	intern_free(&cache);
	shared_put(frame.location);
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
	read_crash(event, bytes, &text);
	fault_unpack_stack(bytes->text, size, &stack);

	fault_stack_free(&stack);
	vector_free(&listing);
	buffer_free(&text);
	free(event);
	shared_put(bytes);
	return 0;
}
