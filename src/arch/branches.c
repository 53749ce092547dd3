#include <ttop/arch/branches.h>
#include <ttop/base/text.h>

#define X86_NOTRACK 0x3e
#define X86_CALLEE_SAVED                                                         \
	0xf038 /* rbx, rsp, rbp and r12 to r15, by their numbers in instructions \
		*/
/* How many instructions before its jump a switch adds the table's base to the entry. */
#define SWITCH_DISTANCE 6

static bool is_one_of(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

static int64_t signed_bits(uint32_t word, int first, int count)
{
	return (int32_t)(word << (32 - first - count)) >> (32 - count);
}

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static bool is_arm64_switch(const struct code_window *code, size_t at)
{
	uint32_t target = word_at(code->bytes + at) >> 5 & 31;

	for (size_t back = 4; back <= MIN(at, 4 * SWITCH_DISTANCE); back += 4)
		if ((word_at(code->bytes + at - back) & 0xff00001f) == (0x8b000000 | target))
			return true;
	return false;
}

static void find_arm64(const struct code_window *code, struct branches *out)
{
	for (size_t at = 0; at + 4 <= code->size; at += 4) {
		uint32_t word = word_at(code->bytes + at);
		struct branch branch = { BRANCH_CONDITIONAL, code->ip + at };

		if ((word & 0xfffff000) == 0xd65f0000) { /* ret, retaa, retab */
			branch.kind = BRANCH_RETURN;
		} else if ((word & 0xfefff000) == 0xd61f0000 && !is_arm64_switch(code, at)) {
			branch.kind = BRANCH_INDIRECT;
		} else if ((word & 0xfc000000) == 0x14000000) {
			branch.kind = BRANCH_JUMP;
			branch.target = branch.address + 4 * signed_bits(word, 0, 26);
		} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* cbz */
			branch.target = branch.address + 4 * signed_bits(word, 5, 19);
		} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
			branch.target = branch.address + 4 * signed_bits(word, 5, 14);
		} else {
			continue;
		}
		vector_push(out, branch);
	}
}

/* "jmp rax" soon after "add rax, rdx". */
static bool is_x86_switch(const struct listing *listing, size_t index)
{
	const char *target = strrchr(listing->items[index].text, ' ') ?: "?";
	size_t length = strlen(target);

	for (size_t back = 1; back <= MIN(index, SWITCH_DISTANCE); back++) {
		const char *text = listing->items[index - back].text, *operand = strchr(text, ' ');

		if (operand && !strncmp(operand, target, length) && operand[length] == ',')
			return starts_with(text, "add ");
	}
	return false;
}

static void add_x86(const struct code_window *code, const struct listing *listing, size_t index,
		    struct branches *out)
{
	struct branch branch = { BRANCH_CONDITIONAL, listing->items[index].address };
	uint64_t next = listing->items[index + 1].address;
	const uint8_t *op = code->bytes + (branch.address - code->ip);
	const uint8_t *end = code->bytes + (next - code->ip);
	bool notrack = false;

	for (; op + 1 < end && (*op >> 4 == 4 || is_one_of(*op, "\x2e\x3e\x67\xf2\xf3")); op++)
		notrack |= *op == X86_NOTRACK;

	size_t size = (size_t)(end - op);

	if (*op == 0xc3 || *op == 0xc2) {
		branch.kind = BRANCH_RETURN;
	} else if (size == 2 && (*op == 0xeb || *op >> 4 == 7 || *op >> 2 == 0xe0 >> 2)) {
		branch.kind = *op == 0xeb ? BRANCH_JUMP : BRANCH_CONDITIONAL;
		branch.target = next + (int8_t)op[1];
	} else if ((size == 5 && *op == 0xe9) || (size == 6 && *op == 0x0f && op[1] >> 4 == 8)) {
		branch.kind = *op == 0xe9 ? BRANCH_JUMP : BRANCH_CONDITIONAL;
		branch.target = next + (int32_t)word_at(end - 4);
	} else if (size >= 2 && *op == 0xff && (op[1] >> 3 & 7) == 4 && !notrack &&
		   !is_x86_switch(listing, index)) {
		branch.kind = BRANCH_INDIRECT;
		/* jmp *TABLE(,%reg,8) */
		if (size == 7 && op[1] == 0x24 && (op[2] & 0xc7) == 0xc5)
			branch.target = word_at(end - 4);
	} else {
		return;
	}
	vector_push(out, branch);
}

static size_t vector_prefix_length(const uint8_t *code)
{
	return code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : code[0] == 0x62 ? 4 : 0;
}

/* The length of an instruction with a VEX or EVEX prefix; 0 for any other. */
static size_t vector_length(const uint8_t code[INSTRUCTION_MAX])
{
	size_t prefix = vector_prefix_length(code);
	uint8_t opcode = code[prefix], mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
	uint8_t map = prefix == 2 ? 1 : code[1] & 7;

	if (!prefix)
		return 0;
	if (map == 1 && opcode == 0x77) /* vzeroupper has no operands */
		return prefix + 1;

	bool indexed = mode != 3 && base == 4;
	bool far = mode == 2 || (!mode && (indexed ? code[prefix + 2] & 7 : base) == 5);
	bool immediate =
		map == 3 || (map == 1 && is_one_of(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));

	return prefix + 2 + indexed + (far ? 4 : mode == 1) + immediate;
}

/*
 * Lists the code, and last an entry for its end. False unless the last instruction ends there.
 * capstone 4 lacks much of AVX-512, so vector instructions are only measured.
 */
static bool list_x86(const struct code_window *code, struct listing *out)
{
	uint8_t *bytes = memcpy(xcalloc(1, code->size + INSTRUCTION_MAX), code->bytes, code->size);
	struct decoder *decoder = decoder_alloc(code);
	size_t at = 0;

	for (size_t length = 1; decoder && length && at < code->size; at += length) {
		struct instruction line = { code->ip + at };

		length = vector_length(bytes + at) ?:
				 decoder_read(decoder, bytes + at, INSTRUCTION_MAX, &line);
		vector_push(out, line);
	}
	vector_push(out, (struct instruction){ code->ip + at });
	decoder_free(decoder);
	free(bytes);
	return at == code->size;
}

static int compare_to_instruction(const void *address, const void *instruction)
{
	return COMPARE(*(const uint64_t *)address,
		       ((const struct instruction *)instruction)->address);
}

static bool is_listed(const struct listing *listing, uint64_t address)
{
	return listing->count && bsearch(&address, listing->items, listing->count,
					 sizeof(*listing->items), compare_to_instruction);
}

bool branches_find(const struct code_window *code, struct branches *out)
{
	struct listing listing = { 0 };

	if (code->abi == ABI_ARM64) {
		find_arm64(code, out);
		return true;
	}

	bool certain = code->abi == ABI_X86_64 && list_x86(code, &listing);

	for (size_t i = 0; certain && i + 1 < listing.count; i++)
		add_x86(code, &listing, i, out);
	/* Data among the instructions shows as a jump into the middle of one. glibc skips locks. */
	vector_for_each(branch, out) {
		uint64_t offset = branch->target - code->ip;

		if (branch->kind != BRANCH_INDIRECT && offset && offset < code->size &&
		    code->bytes[offset - 1] != 0xf0 && !is_listed(&listing, branch->target))
			certain = false;
	}
	vector_free(&listing);
	return certain;
}

bool offset_splits_instruction(const struct code_window *code, size_t offset)
{
	struct listing listing = { 0 };
	bool splits = code->abi == ABI_ARM64 ?
			      offset % 4 :
			      list_x86(code, &listing) && !is_listed(&listing, code->ip + offset);

	vector_free(&listing);
	return splits;
}

bool uprobe_is_declined(enum abi abi, const uint8_t code[INSTRUCTION_MAX])
{
	size_t at = 0;

	if (abi != ABI_X86_64)
		return false;
	while (at < INSTRUCTION_MAX - 1 && is_one_of(code[at], "\x64\x65\x66\x67\xf2\xf3"))
		at++;
	/* Four segment prefixes, lock, int3, int and hlt. */
	return is_one_of(code[at], "\x26\x2e\x36\x3e\xf0\xcc\xcd\xf4");
}

size_t uprobe_misread_length(enum abi abi, const uint8_t code[INSTRUCTION_MAX])
{
	uint8_t opcode = code[vector_prefix_length(code)];
	bool misread = opcode >> 4 == 7 || is_one_of(opcode, "\x90\xc2\xe8\xe9\xea\xeb");

	return abi == ABI_X86_64 && misread ? vector_length(code) : 0;
}

/* Compilers keep the stack pointer in callee-saved registers, and restore it from there. */
enum stack_load stack_load_at(enum abi abi, const uint8_t *code)
{
	if (abi == ABI_ARM64) { /* mov sp, xN */
		uint32_t word = word_at(code), from = word >> 5 & 31;

		return (word & 0xfffffc1f) == 0x9100001f && from < 19 ? STACK_LOAD_LOCAL :
									STACK_LOAD_NONE;
	}
	if (code[0] >> 3 != 0x48 >> 3 || (code[1] != 0x87 && code[1] != 0x89 && code[1] != 0x8b))
		return STACK_LOAD_NONE;

	enum {
		RSP = 4,
		RBP = 5
	};
	int reg = (code[0] & 4) << 1 | (code[2] >> 3 & 7), rm = (code[0] & 1) << 3 | (code[2] & 7);
	int mode = code[2] >> 6;
	bool to_reg = code[1] != 0x89 && reg == RSP, to_rm = code[1] != 0x8b && rm == RSP;

	if (mode == 3) {
		int from = to_reg ? rm : reg;

		return (to_reg || to_rm) && !(X86_CALLEE_SAVED >> from & 1) ? STACK_LOAD_LOCAL :
									      STACK_LOAD_NONE;
	}
	if (!to_reg)
		return STACK_LOAD_NONE;
	/* A saved stack pointer in the function's own frame is how aligned frames are left. */
	if (rm == RSP && code[3] == 0x24)
		return STACK_LOAD_NONE;
	return rm == RBP && mode ? STACK_LOAD_LOCAL : STACK_LOAD_FOREIGN;
}
