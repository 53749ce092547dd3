#include <stdlib.h>
#include <ttop/arch/branches.h>
#include <ttop/arch/code_frame.h>
#include <ttop/base/map.h>
#include <ttop/base/text.h>

#define INSTRUCTIONS_MAX 8000
#define PROLOGUE_DISTANCE 512
#define FRAME_MAX ((int32_t)MIB)
#define WORD 8

enum effect {
	EFFECT_NONE,
	EFFECT_MOVES_STACK, /* by a known amount */
	EFFECT_SETS_STACK,  /* in any other way */
	EFFECT_CALL,
	EFFECT_RETURN,
	EFFECT_JUMP,
	EFFECT_BRANCH,
	EFFECT_DEAD_END, /* a trap, or an indirect jump */
};

struct operation {
	enum effect effect;
	int64_t amount;		  /* added to the stack pointer; or the target */
	bool moves_frame_pointer; /* it is pushed or popped */
};

/* One way onward. Offsets are from the stack pointer at the start. */
struct path {
	uint64_t ip;
	int32_t sp;
	int32_t unpopped; /* what lies lower may be written on the way */
	int32_t highest_call;
	struct code_frame frame;
};

struct walk {
	code_reader *read;
	void *context;
	struct decoder *decoder;
	VECTOR(struct path) paths;
	struct map visited; /* by the instruction's address */
};

static bool is_one_of(const char *text, const char *const *mnemonics)
{
	for (size_t length = strcspn(text, " "); *mnemonics; mnemonics++)
		if (!strncmp(text, *mnemonics, length) && !(*mnemonics)[length])
			return true;
	return false;
}

#define IS(text, ...) is_one_of(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool parse_constant(const char *text, int64_t *number)
{
	char *end;

	*number = (int64_t)strtoull(text, &end, 0);
	return end != text && !*end;
}

static struct operation operation_of(const char *text)
{
	int64_t number;

	if (IS(text, "rep", "repz", "bnd", "notrack") && strchr(text, ' '))
		text = strchr(text, ' ') + 1;

	const char *operands = strchr(text, ' ') ?: "";
	bool of_frame_pointer = !strcmp(operands, " rbp");

	if (IS(text, "push", "pushfq"))
		return (struct operation){ EFFECT_MOVES_STACK, -WORD, of_frame_pointer };
	if (IS(text, "pop", "popfq"))
		return (struct operation){ EFFECT_MOVES_STACK, WORD, of_frame_pointer };
	if (IS(text, "call"))
		return (struct operation){ EFFECT_CALL };
	if (IS(text, "ret"))
		return (struct operation){ *operands ? EFFECT_DEAD_END : EFFECT_RETURN };
	if (*text == 'j' && parse_constant(operands, &number))
		return (struct operation){ IS(text, "jmp") ? EFFECT_JUMP : EFFECT_BRANCH, number };
	if (IS(text, "jmp", "hlt", "ud2", "int3"))
		return (struct operation){ EFFECT_DEAD_END };
	if (!starts_with(operands, " rsp, ") || IS(text, "cmp", "test"))
		return (struct operation){ IS(text, "leave") ? EFFECT_SETS_STACK : EFFECT_NONE };
	if (IS(text, "add", "sub") && parse_constant(operands + 6, &number) &&
	    number > -FRAME_MAX && number < FRAME_MAX)
		return (struct operation){ EFFECT_MOVES_STACK, IS(text, "add") ? number : -number };
	return (struct operation){ EFFECT_SETS_STACK };
}

static void begin_path(struct walk *walk, struct path path, uint64_t ip)
{
	path.ip = ip;
	vector_push(&walk->paths, path);
}

static void move_stack(struct path *path, const struct operation *operation)
{
	if (operation->amount > 0 && operation->moves_frame_pointer && path->sp >= path->unpopped)
		path->frame = (struct code_frame){ .saves_frame_pointer = true,
						   .frame_pointer = path->sp };
	path->sp += (int32_t)operation->amount;
	path->unpopped = MAX(path->unpopped, path->sp);
}

/*
 * After a call that never returns comes another function, whose return finds the stack as it was at
 * that call. A true return lies higher.
 */
static bool reaches_return(struct walk *walk, struct path *path)
{
	while (walk->visited.count < INSTRUCTIONS_MAX && abs(path->sp) < FRAME_MAX &&
	       !map_get(&walk->visited, path->ip)) {
		struct instruction line = { path->ip };
		uint8_t code[INSTRUCTION_MAX];
		size_t size = walk->read(walk->context, path->ip, code, sizeof(code));

		if (!size || !(size = decoder_read(walk->decoder, code, size, &line)))
			return false;
		map_put(&walk->visited, path->ip, walk);
		path->ip += size;

		struct operation operation = operation_of(line.text);

		if (operation.effect == EFFECT_RETURN)
			return path->sp >= path->unpopped && path->sp > path->highest_call;
		if (operation.effect == EFFECT_MOVES_STACK)
			move_stack(path, &operation);
		else if (operation.effect == EFFECT_CALL)
			path->highest_call = MAX(path->highest_call, path->sp);
		else if (operation.effect == EFFECT_JUMP || operation.effect == EFFECT_BRANCH)
			begin_path(walk, *path, operation.amount);
		if (operation.effect == EFFECT_JUMP || operation.effect == EFFECT_DEAD_END ||
		    operation.effect == EFFECT_SETS_STACK)
			return false;
	}
	return false;
}

static struct code_frame follow_to_return(struct walk *walk, uint64_t ip, bool in_call)
{
	begin_path(walk, (struct path){ .highest_call = in_call ? 0 : -1 }, ip);
	for (size_t i = 0; i < walk->paths.count; i++) {
		struct path path = walk->paths.items[i];

		if (reaches_return(walk, &path)) {
			path.frame.kind = CODE_FRAME_BY_EPILOGUE;
			path.frame.return_address = path.sp;
			return path.frame;
		}
	}
	return (struct code_frame){ CODE_FRAME_UNKNOWN };
}

/* Adds up the last run of pushes before the call that ends at the listing's current line. */
static struct code_frame add_up_prologue(const struct listing *listing)
{
	struct code_frame frame = { CODE_FRAME_BY_PROLOGUE };
	bool cleared_frame_pointer = false;

	for (size_t i = listing->current; i-- && frame.return_address < FRAME_MAX;) {
		const char *text = listing->items[i].text;
		struct operation operation = operation_of(text);
		enum effect effect = operation.effect;

		if (frame.return_address &&
		    (IS(text, "nop") || (effect >= EFFECT_CALL && effect != EFFECT_BRANCH)))
			break;
		/* The child of clone() marks the outermost frame as the ABI asks. */
		cleared_frame_pointer |= !strcmp(text, "xor ebp, ebp");
		if (!frame.return_address && cleared_frame_pointer && IS(text, "syscall"))
			return (struct code_frame){ CODE_FRAME_THREAD_START };
		if (effect == EFFECT_RETURN || effect == EFFECT_SETS_STACK)
			return (struct code_frame){ CODE_FRAME_UNKNOWN };
		/* A push with a pop right after it only moves a value. */
		if (effect != EFFECT_MOVES_STACK || operation.amount > 0 ||
		    (IS(text, "push") && i + 1 < listing->count &&
		     IS(listing->items[i + 1].text, "pop")))
			continue;
		if (operation.moves_frame_pointer) {
			frame.saves_frame_pointer = true;
			frame.frame_pointer = frame.return_address;
		}
		frame.return_address -= (int32_t)operation.amount;
	}
	/* The stack is aligned to 16 bytes at each call. */
	return frame.return_address % (2 * WORD) == WORD ?
		       frame :
		       (struct code_frame){ CODE_FRAME_UNKNOWN };
}

static struct code_frame look_back(const struct walk *walk, uint64_t ip)
{
	uint8_t code[PROLOGUE_DISTANCE + 1];
	struct code_window window = { ABI_X86_64, ip, code, .before = PROLOGUE_DISTANCE };
	struct listing listing = { 0 };

	window.size = walk->read(walk->context, ip - window.before, code, sizeof(code));
	disassemble(&window, &listing);

	struct code_frame frame = add_up_prologue(&listing);

	vector_free(&listing);
	return frame;
}

/* mov rax, SYS_rt_sigreturn; syscall */
static bool is_signal_return(const struct walk *walk, uint64_t ip)
{
	static const uint8_t restorer[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };
	uint8_t code[sizeof(restorer)];

	return walk->read(walk->context, ip, code, sizeof(code)) == sizeof(code) &&
	       !memcmp(code, restorer, sizeof(code));
}

struct code_frame code_frame_at(code_reader *read, void *context, uint64_t ip, bool in_call)
{
	const struct code_window window = { ABI_X86_64 };
	struct walk walk = { read, context };

	if (is_signal_return(&walk, ip))
		return (struct code_frame){ CODE_FRAME_SIGNAL_RETURN };
	walk.decoder = decoder_alloc(&window);
	if (!walk.decoder)
		return (struct code_frame){ CODE_FRAME_UNKNOWN };

	struct code_frame frame = follow_to_return(&walk, ip, in_call);

	decoder_free(walk.decoder);
	vector_free(&walk.paths);
	map_free(&walk.visited, NULL);
	return frame.kind || !in_call ? frame : look_back(&walk, ip);
}
