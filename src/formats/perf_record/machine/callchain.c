/* A sample's callchain: the kernel's addresses, then what its copy of the stack gives. */
#include <ttop/base/hash.h>
#include <ttop/callchain/locate.h>

#include "machine.h"

#define USUAL_KERNEL_LIMIT 127

struct chain {
	struct recorded_machine *machine;
	const struct address_space *space;
	struct frame *frames;
	size_t depth;
	enum stack_end end;
	bool has_user_frames;
};

/* A guest's addresses are in neither. */
static const struct location *locate(struct chain *chain, uint64_t context, uint64_t address,
				     bool is_return_address)
{
	struct recorded_machine *machine = chain->machine;

	if (context == (uint64_t)PERF_CONTEXT_KERNEL)
		return recorded_kernel_locate(&machine->kernel, address, is_return_address);
	chain->has_user_frames = true;
	return location_of_code(engine_symbols(machine->engine),
				context == (uint64_t)PERF_CONTEXT_USER ? chain->space :
									 machine->kernel.extensions,
				address, is_return_address);
}

static void add_frame(struct chain *chain, uint64_t context, uint64_t address,
		      bool is_return_address)
{
	if (chain->depth == chain->machine->max_frames) {
		chain->end = STACK_MAX_DEPTH;
		return;
	}

	const struct location *location = locate(chain, context, address, is_return_address);

	chain->frames[chain->depth++] = (struct frame){ address, location };
	chain->end = location->object ? STACK_COMPLETE : STACK_NO_MAPPING;
}

static uint64_t context_of(const struct recorded_sample *sample)
{
	return sample->mode == PERF_RECORD_MISC_KERNEL ? (uint64_t)PERF_CONTEXT_KERNEL :
	       sample->mode == PERF_RECORD_MISC_USER   ? (uint64_t)PERF_CONTEXT_USER :
							 (uint64_t)PERF_CONTEXT_GUEST;
}

static void add_addresses(struct chain *chain, const struct recorded_sample *sample)
{
	uint64_t context = context_of(sample);
	bool is_return_address = false;

	for (struct extent words = sample->callchain; words.left;) {
		uint64_t word = extent_number(&words, sizeof(uint64_t));

		if (word >= (uint64_t)PERF_CONTEXT_MAX)
			context = word;
		else
			add_frame(chain, context, word, is_return_address);
		is_return_address = word < (uint64_t)PERF_CONTEXT_MAX;
	}
	if (chain->depth >= (size_t)(sample->event->attr.sample_max_stack ?: USUAL_KERNEL_LIMIT))
		chain->end = STACK_NOT_RECORDED;
}

static void unwind_copy(struct chain *chain, const struct recorded_sample *sample)
{
	struct user_stack user = { .bytes = sample->stack.at,
				   .size = sample->stack.left,
				   .full = sample->stack_is_full };
	struct unwinding found = { chain->frames + chain->depth,
				   .max = chain->machine->max_frames - chain->depth };
	struct extent values = sample->registers;

	user.registers.abi =
		sample->registers_abi == PERF_SAMPLE_REGS_ABI_32 ? ABI_COMPAT : ABI_NATIVE;
	for (uint64_t left = sample->event->attr.sample_regs_user; left; left &= left - 1) {
		uint64_t value = extent_number(&values, sizeof(uint64_t));

		if (__builtin_ctzll(left) < REGISTERS_MAX)
			user.registers.value[__builtin_ctzll(left)] = value;
	}
	unwind_user(engine_symbols(chain->machine->engine), chain->space, &user, &found);
	chain->depth += found.depth;
	chain->end = found.end;
}

static void note_missing_files(const struct chain *chain)
{
	struct recorded_machine *machine = chain->machine;

	for (size_t i = 0; machine->unfound.count && i < chain->depth; i++) {
		const struct location *location = chain->frames[i].location;

		if (!location->inode && !location->kernel && location->object &&
		    map_remove(&machine->unfound, hash_text(location->object)))
			name_list_add(&machine->missing, location->object);
	}
}

const struct stack *recorded_machine_stack(struct recorded_machine *machine,
					   const struct recorded_sample *sample)
{
	struct chain chain = { machine, recorded_machine_space(machine, sample->pid),
			       machine->frames };
	const struct perf_event_attr *attr = &sample->event->attr;
	bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER && sample->registers.left;

	recorded_kernel_collect(&machine->kernel);
	add_addresses(&chain, sample);
	if (has_copy && machine->is_native && !chain.has_user_frames) {
		unwind_copy(&chain, sample);
	} else if (!chain.depth && attr->sample_type & PERF_SAMPLE_IP) {
		add_frame(&chain, context_of(sample), sample->ip, false);
		chain.end = STACK_NOT_RECORDED;
	} else if (!chain.has_user_frames &&
		   (has_copy || (attr->exclude_callchain_user && !attr->sample_stack_user))) {
		chain.end = STACK_KERNEL_ONLY;
	}
	note_missing_files(&chain);
	return chain.depth ?
		       engine_intern_stack(machine->engine, chain.frames, chain.depth, chain.end) :
		       NULL;
}
