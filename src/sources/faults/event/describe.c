#include "describe.h"

#include <signal.h>
#include <sys/mman.h>
#include <ttop/arch/register_names.h>
#include <ttop/callchain/locate.h>
#include <ttop/engine/for_sources.h>

#include "crash.h"
#include "packed.h"
#include "types.h"

#define DEFAULT_STACK_LOG_BYTES (32 * MIB)
#define MAX_POINTED_MAPPINGS 48
#define MAX_NAMED_POINTERS 96
#define LOWEST_POINTER 4096

/* The fault that is being described. */
struct description {
	struct describer *describer;
	struct thread *thread;
	struct address_space *space;
	const struct fault *fault;
	struct partial_event *partial;
	const struct mapping **pointed; /* the mappings that registers and stack point into */
	struct frame *pointers;
	size_t pointed_count, pointer_count;
};

void describer_init(struct describer *describer, struct source *source,
		    const struct faults_config *config)
{
	size_t history = engine_options(source->engine)->history_bytes;

	describer->source = source;
	describer->for_inspector = !config->only_printed;
	describer->variables = config->without_variables ? NULL : variable_reader_alloc();
	describer->stacks.capacity = history ? history / 4 : DEFAULT_STACK_LOG_BYTES;
	for (enum abi abi = ABI_NONE; abi <= ABI_ARM32; abi++)
		if (abi == ABI_NONE || abi == ABI_NATIVE || abi == ABI_COMPAT)
			describer->types[abi] = fault_type_add(source, abi);
}

static void put_words(const struct string **words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		shared_put(words[i]);
}

void describer_free(struct describer *describer)
{
	if (describer->variables)
		variable_reader_free(describer->variables);
	put_words(describer->outcomes, ARRAY_SIZE(describer->outcomes));
	put_words(describer->modes, ARRAY_SIZE(describer->modes));
	put_words(describer->accesses, ARRAY_SIZE(describer->accesses));
	shared_put(describer->last_pointed);
	shared_put(describer->last_names);
	stack_log_free(&describer->stacks);
	buffer_free(&describer->scratch);
}

static void set_number(struct description *d, size_t slot, enum value_kind kind, uint64_t number)
{
	d->partial->values[slot] = value_number(kind, number);
}

static void set_text(struct description *d, size_t slot, enum value_kind kind, const char *text)
{
	if (text)
		d->partial->values[slot] =
			value_string(kind, source_string(d->describer->source, text, strlen(text)));
}

/* @word keeps the string of @text for later faults. */
static void set_word(struct description *d, size_t slot, const struct string **word,
		     const char *text)
{
	if (text && !*word)
		*word = string_alloc(text, strlen(text));
	d->partial->values[slot] = value_string(VALUE_TEXT, *word);
}

static void set_bytes(struct description *d, size_t slot, const struct buffer *bytes)
{
	if (bytes->length)
		d->partial->values[slot] =
			value_string(VALUE_BYTES, source_string(d->describer->source, bytes->data,
								bytes->length));
}

static void describe_outcome(struct description *d)
{
	static const char *const outcomes[] = { "minor", "major", "unresolved", "handled",
						"crash" };
	static const char *const accesses[] = { NULL, "read", "write", "execute" };
	const struct fault *fault = d->fault;

	set_number(d, FAULT_IP, VALUE_HEX, fault->ip);
	set_number(d, FAULT_MAJOR, VALUE_BOOL, fault->outcome == OUTCOME_MAJOR);
	set_word(d, FAULT_OUTCOME, &d->describer->outcomes[fault->outcome],
		 outcomes[fault->outcome]);
	set_word(d, FAULT_MODE, &d->describer->modes[fault->in_kernel],
		 fault->in_kernel ? "kernel" : "user");
	set_word(d, FAULT_ACCESS, &d->describer->accesses[fault->access], accesses[fault->access]);
	if (fault->outcome > OUTCOME_MAJOR)
		d->partial->head.flags |= EVENT_FAILED;
	else if (fault->begin_ns && fault->end_ns >= fault->begin_ns)
		set_number(d, FAULT_DURATION, VALUE_DURATION, fault->end_ns - fault->begin_ns);
	if (fault->outcome == OUTCOME_CRASH)
		d->partial->head.flags |= EVENT_FATAL;
}

static void describe_signal(struct description *d)
{
	struct buffer *text = &d->describer->scratch;

	buffer_clear(text);
	buffer_printf(text, "SIG%s", sigabbrev_np(d->fault->signal));
	set_text(d, FAULT_SIGNAL, VALUE_TEXT, text->data);
	buffer_clear(text);
	if (d->fault->outcome == OUTCOME_CRASH)
		crash_message(d->fault, text);
	set_text(d, FAULT_CAUSE, VALUE_TEXT, crash_cause(d->fault, d->space, buffer_text(text)));
	if (text->length)
		partial_event_extend(d->partial)[FAULT_MESSAGE] =
			value_string(VALUE_STRING,
				     source_string(d->describer->source, text->data, text->length));
}

static void describe_resident_size(struct description *d)
{
	const struct resident *resident = memory_resident(&d->describer->memory, d->fault);

	if (!resident->bytes)
		return;
	set_number(d, FAULT_RESIDENT, VALUE_UNSIGNED, resident->bytes);
	set_number(d, FAULT_RESIDENT_CHANGE, VALUE_SIGNED, resident->bytes - resident->baseline);
}

static struct symbols *symbols_of(const struct description *d)
{
	return engine_symbols(d->describer->source->engine);
}

static uint64_t first_offset(const struct mapping *mapping)
{
	return mapping_is_file(mapping) ? mapping->file_offset : 0;
}

static const struct string *name_of(struct description *d, const struct mapping *mapping)
{
	return places_name(&d->describer->places, d->describer->source, d->space, mapping);
}

static void describe_address(struct description *d)
{
	const struct fault *fault = d->fault;
	const struct mapping *mapping =
		memory_find_mapping(&d->describer->memory, d->thread, fault);

	set_number(d, FAULT_ADDRESS, VALUE_HEX, fault->address);
	if (!mapping) {
		set_text(d, FAULT_MAPPING, VALUE_STRING,
			 fault->outcome > OUTCOME_MAJOR ? "[unmapped]" : "[unknown]");
		return;
	}
	d->partial->values[FAULT_MAPPING] = value_string(VALUE_STRING, name_of(d, mapping));
	set_number(d, FAULT_OFFSET, VALUE_HEX,
		   first_offset(mapping) + fault->address - mapping->start);
	set_number(d, FAULT_MAPPING_START, VALUE_HEX, mapping->start);
	set_number(d, FAULT_MAPPING_END, VALUE_HEX, mapping->end);
	set_number(d, FAULT_PROTECTION, VALUE_UNSIGNED, mapping->protection);
	/* An address rarely faults twice, so it would only push the registers' places out. */
	d->partial->missing.variable =
		place_symbol(&(struct place){ .address = fault->address, .mapping = mapping },
			     d->describer->source, d->space);
}

/* Notes the mapping that @word points into, and asks for the symbol there. */
static void note_pointer(struct description *d, uint64_t word)
{
	struct place *place =
		word < LOWEST_POINTER ? NULL : places_find(&d->describer->places, d->space, word);
	const struct mapping *mapping = place ? place->mapping : NULL;
	const struct location *location;
	size_t known = 0;

	if (!mapping)
		return;
	while (known < d->pointed_count && d->pointed[known] != mapping)
		known++;
	if (known == d->pointed_count && known < MAX_POINTED_MAPPINGS)
		d->pointed[d->pointed_count++] = mapping;
	if (d->pointer_count == MAX_NAMED_POINTERS)
		return;
	for (size_t i = 0; i < d->pointer_count; i++)
		if (d->pointers[i].address == word)
			return;
	location = place_symbol(place, d->describer->source, d->space);
	if (location)
		d->pointers[d->pointer_count++] = (struct frame){ word, location };
}

static void describe_pointed_mappings(struct description *d)
{
	struct buffer *packed = &d->describer->scratch;
	const struct string **last = &d->describer->last_pointed;

	buffer_clear(packed);
	for (size_t i = 0; i < d->pointed_count; i++)
		pack_place(packed, d->pointed[i]->start, d->pointed[i]->end,
			   first_offset(d->pointed[i]), name_of(d, d->pointed[i])->text);
	if (!packed->length)
		return;
	if (!*last || (*last)->length != packed->length ||
	    memcmp((*last)->text, packed->data, packed->length)) {
		shared_put(*last);
		*last = shared_get(
			source_string(d->describer->source, packed->data, packed->length));
	}
	d->partial->values[FAULT_POINTED_MAPPINGS] = value_string(VALUE_BYTES, *last);
}

static void describe_registers(struct description *d)
{
	const struct registers *registers = &d->fault->user.registers;
	size_t count;
	const struct register_name *names = register_names(registers->abi, &count);

	for (size_t i = 0; i < count; i++) {
		uint64_t value = registers->value[names[i].index];

		if (abi_word_size(registers->abi) == sizeof(uint32_t))
			value = (uint32_t)value;
		set_number(d, FAULT_FIRST_REGISTER + i, VALUE_HEX, value);
		if (d->describer->for_inspector && names[i].role != REGISTER_FLAGS)
			note_pointer(d, value);
	}
	d->partial->head.type = d->describer->types[registers->abi];
	d->partial->value_count = FAULT_FIRST_REGISTER + count;
}

static void request_pointed_names(struct description *d)
{
	uint64_t ip = registers_ip(&d->fault->user.registers);
	const struct location *code = d->describer->for_inspector ?
					      location_of_code(symbols_of(d), d->space, ip, false) :
					      NULL;

	pointed_names_update(&d->describer->last_names, code, d->pointers, d->pointer_count);
	d->partial->missing.pointed = d->describer->last_names;
}

/* A possible crash keeps its stack memory in the event, so that it is never overwritten. */
static void keep_stack_memory(struct description *d, const struct user_stack *user, bool in_event)
{
	struct describer *describer = d->describer;
	struct engine *engine = describer->source->engine;
	struct packed_stack packed = { registers_sp(&user->registers) };
	size_t word_size = abi_word_size(user->registers.abi);
	size_t max = engine_options(engine)->max_stack ?: STACK_DEFAULT_DEPTH;
	struct unwinding found = { describer->frames, describer->frame_starts,
				   MIN(max, (size_t)STACK_MAX_FRAMES) };
	struct buffer *bytes = &describer->scratch;

	unwind_user(symbols_of(d), d->space, user, &found);
	if (!d->partial->head.stack)
		d->partial->head.stack =
			engine_intern_stack(engine, describer->frames, found.depth, found.end);
	for (size_t at = 0; at + word_size <= user->size; at += word_size) {
		uint64_t word = 0;

		memcpy(&word, (const char *)user->bytes + at, word_size);
		note_pointer(d, word);
	}
	/* The inspector shows one piece of memory, and an interrupted stack is another. */
	while (user->interrupted.sp && found.depth &&
	       describer->frame_starts[found.depth - 1] - packed.start > user->size)
		found.depth--;
	packed.frame_count = found.depth;
	buffer_clear(bytes);
	buffer_add(bytes, &packed, sizeof(packed));
	buffer_add(bytes, describer->frame_starts,
		   found.depth * sizeof(describer->frame_starts[0]));
	buffer_add(bytes, user->bytes, user->size);
	if (in_event)
		set_bytes(d, FAULT_STACK_MEMORY, bytes);
	else
		set_number(d, FAULT_STACK_MEMORY, VALUE_UNSIGNED,
			   stack_log_add(&describer->stacks, bytes->data, bytes->length));
}

static void request_variables(struct description *d)
{
	const struct signal_details *details = d->fault->details;
	bool has_red_zone = details && details->has_red_zone;

	d->partial->missing.frame_variables = variables_request(
		d->describer->variables, symbols_of(d), d->space, &d->fault->user,
		has_red_zone ? details->red_zone : NULL, has_red_zone ? RED_ZONE_BYTES : 0);
}

static void describe_state(struct description *d, bool may_be_crash)
{
	const struct fault *fault = d->fault;
	struct source *source = d->describer->source;
	const struct user_stack *user = &fault->user;
	bool has_user = user->registers.abi != ABI_NONE;

	d->partial->head.stack =
		source_unwind(source, d->thread, fault->kernel_chain.items,
			      fault->kernel_chain.count, has_user ? user : NULL, STACK_COMPLETE);
	if (!has_user)
		return;
	describe_registers(d);
	if (may_be_crash || engine_options(source->engine)->interactive)
		keep_stack_memory(d, user, may_be_crash);
	describe_pointed_mappings(d);
	request_pointed_names(d);
	if (may_be_crash && d->describer->variables)
		request_variables(d);
}

/* Without callchains, a stack of one frame gives the instruction its name. */
static void describe_ip(struct description *d)
{
	struct engine *engine = d->describer->source->engine;
	uint64_t ip = d->fault->ip;
	struct frame frame = { ip, d->fault->in_kernel ?
					   location_in_kernel(symbols_of(d), ip, false) :
					   location_of_code(symbols_of(d), d->space, ip, false) };

	d->partial->head.stack = engine_intern_stack(engine, &frame, 1, STACK_MAX_DEPTH);
}

void describe_fault(struct describer *describer, struct thread *thread, const struct fault *fault,
		    struct partial_event *out)
{
	const struct mapping *pointed[MAX_POINTED_MAPPINGS];
	struct frame pointers[MAX_NAMED_POINTERS];
	struct description d = { describer, thread,  thread_space(thread), fault, out,
				 pointed,   pointers };
	bool may_be_crash = fault->outcome == OUTCOME_CRASH || fault->awaits_exit_status;
	bool callchains = engine_options(describer->source->engine)->max_stack > 0;
	uint64_t time_ns = fault->end_ns ?: fault->begin_ns;

	memset(out->values, 0, FAULT_FIRST_REGISTER * sizeof(out->values[0]));
	out->head = (struct event){ time_ns, describer->types[ABI_NONE], fault->task,
				    .cpu = (int16_t)fault->cpu };
	out->value_count = FAULT_FIRST_REGISTER;
	out->missing = (struct missing_names){ .exit_status = fault->awaits_exit_status,
					       .only_if_crash = !fault->selected };
	describe_outcome(&d);
	if (describer->for_inspector)
		describe_resident_size(&d);
	if (fault->has_address)
		describe_address(&d);
	if (fault->has_state && (callchains || may_be_crash))
		describe_state(&d, may_be_crash);
	if (fault->signal)
		describe_signal(&d);
	if (!out->head.stack)
		describe_ip(&d);
}
