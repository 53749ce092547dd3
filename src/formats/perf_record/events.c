#include "events.h"

#include <inttypes.h>
#include <stdio.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/status.h>
#include <ttop/sources/faults.h>
#include <ttop/sources/time.h>

#include "src/sources/counters/names.h"
#include "src/sources/faults/event/memory.h"
#include "src/sources/faults/event/types.h"
#include "src/sources/probes/tracefs/layout.h"
#include "tracepoints.h"

#define HARDWARE_EVENT_MASK UINT32_MAX

/* An imported fault has no registers, whose slots are thus free. */
enum {
	FAULT_PERIOD = FAULT_FIRST_REGISTER,
	FAULT_EVENT,
};

static const struct field sample_fields[] = {
	{ "duration_ns", NULL, TIME_DURATION, FIELD_VARIES },
	{ "state", NULL, TIME_STATE },
	{ "on", NULL, TIME_ON, FIELD_INTERNAL },
	{ "event", NULL, SAMPLE_EVENT },
	{ "period", NULL, SAMPLE_PERIOD, FIELD_VARIES },
	{ "addr", NULL, SAMPLE_ADDRESS, FIELD_OPTIONAL | FIELD_VARIES },
};

static const struct field more_fault_fields[] = {
	{ "event", NULL, FAULT_EVENT },
	{ "period", NULL, FAULT_PERIOD, FIELD_VARIES },
};

struct sample_converter {
	struct recorded_machine *machine;
	const struct recorded_attr *event;
	struct source *source;
	const struct event_type *type;
	struct layout layout;		   /* of a tracepoint */
	uint8_t period_slot, address_slot; /* after its fields; or NO_SLOT */
	size_t slot_count;
	struct value values[EVENT_MAX_VALUES];
};

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

enum source_id recorded_attr_source(const struct recorded_attr *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (is_software(attr, PERF_COUNT_SW_DUMMY))
		return SOURCE_COUNT;
	if (is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
	    is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	    is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return SOURCE_FAULTS;
	if (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
	    (attr->type == PERF_TYPE_SOFTWARE && !is_clock(attr)))
		return SOURCE_PROBES;
	return SOURCE_TIME;
}

bool recorded_attr_has_durations(const struct recorded_attr *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return is_clock(attr) ||
	       (attr->type == PERF_TYPE_HARDWARE && attr->freq && attr->sample_freq &&
		(attr->config & HARDWARE_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES);
}

void recorded_attr_complete(struct recorded_attr *event)
{
	struct counter counter = { 0 };

	if (*event->name)
		return;
	counter_from_attr(&counter, &event->attr);
	snprintf(counter.name, sizeof(counter.name), "type%u/config=%#" PRIx64 "/", counter.type,
		 counter.config[0]);
	counter_find_name(&counter);
	memcpy(event->name, counter.name, sizeof(event->name));
}

static void add_type(struct sample_converter *converter, const char *kind, const char *name,
		     const struct field *fields, size_t count)
{
	converter->type = engine_add_type(
		converter->machine->engine,
		&(struct event_type){ converter->source->class, kind, name, fields, count });
	for (size_t i = 0; i < count; i++)
		converter->slot_count = MAX(converter->slot_count, fields[i].slot + 1u);
}

static void add_fault_type(struct sample_converter *converter)
{
	converter->type = fault_type_add_with(converter->source, more_fault_fields,
					      ARRAY_SIZE(more_fault_fields));
	converter->slot_count = FAULT_EVENT + 1;
}

static void add_probe_type(struct sample_converter *converter)
{
	const struct recorded_attr *event = converter->event;
	struct recorded_machine *machine = converter->machine;
	struct tracepoint_format format = { 0 };
	struct event_fields fields = { 0 };
	char *name = NULL;
	struct error err;

	if (event->attr.type == PERF_TYPE_TRACEPOINT &&
	    tracepoint_format_find(&format, &machine->header->tracing_data, event->attr.config)) {
		name = xasprintf("%s:%s", format.system, format.name);
		if (layout_parse(&converter->layout, format.system, format.text.data,
				 format.text.length, recorded_kernel_symbols(&machine->kernel),
				 &err))
			engine_notice(machine->engine, "%s has no arguments: %s", name, err.text);
	}
	layout_add_fields(&converter->layout, &fields);
	event_fields_add_subject(&fields);
	converter->period_slot = converter->address_slot = NO_SLOT;
	if (fields.slot_count < EVENT_MAX_VALUES) {
		converter->period_slot = (uint8_t)fields.slot_count;
		vector_push(&fields,
			    (struct field){ "period", NULL, converter->period_slot, FIELD_VARIES });
	}
	if (event->attr.type != PERF_TYPE_TRACEPOINT) {
		converter->address_slot = converter->period_slot + 1;
		vector_push(&fields, (struct field){ "addr", NULL, converter->address_slot,
						     FIELD_OPTIONAL });
	}
	add_type(converter, "probe", name ?: event->name, fields.items, fields.count);
	tracepoint_format_free(&format);
	vector_free(&fields);
	free(name);
}

struct sample_converter *sample_converter_alloc(struct recorded_machine *machine,
						const struct recorded_attr *event)
{
	struct sample_converter *converter = xnew(struct sample_converter);
	enum source_id id = recorded_attr_source(event);

	converter->machine = machine;
	converter->event = event;
	converter->source = engine_source(machine->engine, id);
	if (id == SOURCE_TIME)
		add_type(converter, "sample", NULL, sample_fields, ARRAY_SIZE(sample_fields));
	else if (id == SOURCE_FAULTS)
		add_fault_type(converter);
	else
		add_probe_type(converter);
	return converter;
}

void sample_converter_free(struct sample_converter *converter)
{
	layout_free(&converter->layout);
	free(converter);
}

static void set_number(struct sample_converter *converter, size_t slot, enum value_kind kind,
		       uint64_t number)
{
	converter->values[slot] = value_number(kind, number);
}

static void set_text(struct sample_converter *converter, size_t slot, enum value_kind kind,
		     const char *text)
{
	converter->values[slot] =
		value_string(kind, source_string(converter->source, text, strlen(text)));
}

/* The kernel begins with many samples in a row, until it has found the period for the frequency. */
static uint64_t time_of_cycles(struct sample_converter *converter,
			       const struct recorded_sample *sample)
{
	struct recorded_thread *thread =
		recorded_machine_thread(converter->machine, sample->pid, sample->tid);
	uint64_t usual_ns = NS_PER_S / converter->event->attr.sample_freq;
	uint64_t since_ns = sample->time_ns - thread->last_sample_ns;

	thread->last_sample_ns = sample->time_ns;
	return since_ns && sample->tid ? MIN(usual_ns, since_ns) : usual_ns;
}

static void describe_sample(struct sample_converter *converter,
			    const struct recorded_sample *sample)
{
	const struct perf_event_attr *attr = &converter->event->attr;
	bool lacks_period = attr->freq && attr->sample_freq &&
			    !(attr->sample_type & PERF_SAMPLE_PERIOD) &&
			    sample->period == attr->sample_freq;

	if (is_clock(attr) && !lacks_period)
		set_number(converter, TIME_DURATION, VALUE_DURATION, sample->period);
	else if (recorded_attr_has_durations(converter->event))
		set_number(converter, TIME_DURATION, VALUE_DURATION,
			   time_of_cycles(converter, sample));
	set_text(converter, TIME_STATE, VALUE_TEXT, "running");
	set_text(converter, TIME_ON, VALUE_TEXT, "a CPU");
	set_text(converter, SAMPLE_EVENT, VALUE_TEXT, converter->event->name);
	set_number(converter, SAMPLE_PERIOD, lacks_period ? VALUE_NONE : VALUE_UNSIGNED,
		   sample->period);
	if (sample->address)
		set_number(converter, SAMPLE_ADDRESS, VALUE_HEX, sample->address);
}

static void describe_address(struct sample_converter *converter,
			     const struct recorded_sample *sample)
{
	const struct address_space *space = recorded_machine_space(converter->machine, sample->pid);
	const struct mapping *mapping = address_space_find(space, sample->address);

	set_number(converter, FAULT_ADDRESS, VALUE_HEX, sample->address);
	set_text(converter, FAULT_MAPPING, VALUE_STRING,
		 mapping ? mapping_name(space, mapping) : "[unknown]");
	if (!mapping)
		return;
	set_number(converter, FAULT_OFFSET, VALUE_HEX,
		   (mapping_is_file(mapping) ? mapping->file_offset : 0) + sample->address -
			   mapping->start);
	set_number(converter, FAULT_MAPPING_START, VALUE_HEX, mapping->start);
	set_number(converter, FAULT_MAPPING_END, VALUE_HEX, mapping->end);
	set_number(converter, FAULT_PROTECTION, VALUE_UNSIGNED, mapping->protection);
}

/* page-faults counts the beginning of a fault, and does not tell how it ended. */
static void describe_fault(struct sample_converter *converter, const struct recorded_sample *sample)
{
	const struct perf_event_attr *attr = &converter->event->attr;
	bool is_major = attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;

	if (attr->config != PERF_COUNT_SW_PAGE_FAULTS) {
		set_number(converter, FAULT_MAJOR, VALUE_BOOL, is_major);
		set_text(converter, FAULT_OUTCOME, VALUE_TEXT, is_major ? "major" : "minor");
	}
	set_number(converter, FAULT_IP, VALUE_HEX, sample->ip);
	set_text(converter, FAULT_MODE, VALUE_TEXT,
		 sample->mode == PERF_RECORD_MISC_KERNEL ? "kernel" : "user");
	set_text(converter, FAULT_EVENT, VALUE_TEXT, converter->event->name);
	set_number(converter, FAULT_PERIOD, VALUE_UNSIGNED, sample->period);
	if (attr->sample_type & PERF_SAMPLE_ADDR)
		describe_address(converter, sample);
}

static void describe_hit(struct sample_converter *converter, const struct recorded_sample *sample)
{
	if (converter->period_slot != NO_SLOT)
		set_number(converter, converter->period_slot, VALUE_UNSIGNED, sample->period);
	if (converter->address_slot != NO_SLOT && sample->address)
		set_number(converter, converter->address_slot, VALUE_HEX, sample->address);
	layout_decode(&converter->layout, converter->source, sample->raw.at, sample->raw.left,
		      converter->values);
}

void sample_convert(struct sample_converter *converter, const struct recorded_sample *sample,
		    const struct task *task, const struct stack *stack)
{
	struct event head = { sample->time_ns, converter->type, task, stack,
			      .cpu = (int16_t)sample->cpu };

	memset(converter->values, 0, converter->slot_count * sizeof(*converter->values));
	if (converter->source->class->id == SOURCE_TIME)
		describe_sample(converter, sample);
	else if (converter->source->class->id == SOURCE_FAULTS)
		describe_fault(converter, sample);
	else
		describe_hit(converter, sample);
	engine_append(converter->machine->engine, &head, converter->values, converter->slot_count);
}
