#include <stdio.h>
#include <ttop/arch/disassemble.h>
#include <ttop/arch/register_names.h>

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#endif

#define LONGEST_INSTRUCTION 15
/* An access that begins on a present page faults up to this far from its operand's address. */
#define WIDEST_ACCESS 64

static bool holds_ip(const struct code_window *window)
{
	return window->before < window->size;
}

static uint64_t role_bit(enum abi abi, enum register_role role)
{
	size_t count;
	const struct register_name *names = register_names(abi, &count);

	for (size_t i = 0; i < count; i++)
		if (names[i].role == role)
			return UINT64_C(1) << names[i].index;
	return 0;
}

static void list_bytes(const struct code_window *window, size_t from, size_t to,
		       struct listing *out)
{
	struct instruction line = { window->ip - window->before + from };
	size_t length = (size_t)sprintf(line.text, "bytes");

	for (size_t i = from; i < to; i++)
		length += (size_t)sprintf(line.text + length, " %02x", window->bytes[i]);
	vector_push(out, line);
}

static void list_undecoded(const struct code_window *window, struct listing *out)
{
	size_t row = window->abi == ABI_ARM64 ? 4 : 8;

	for (size_t at = window->before % row; at < window->size; at += row) {
		if (at == window->before)
			out->current = out->count;
		list_bytes(window, at, MIN(at + row, window->size), out);
	}
}

#ifdef HAVE_CAPSTONE

struct decoder {
	csh handle;
	cs_insn *instruction;
	const struct code_window *window;
};

static bool decoder_open(struct decoder *decoder, const struct code_window *window,
			 bool with_operands)
{
	cs_arch arch = window->abi == ABI_ARM64 ? CS_ARCH_ARM64 : CS_ARCH_X86;
	cs_mode mode = CS_MODE_ARM;

	if (window->abi == ABI_X86_64)
		mode = CS_MODE_64;
	else if (window->abi == ABI_I386)
		mode = CS_MODE_32;
	else if (window->abi != ABI_ARM64)
		return false;
	if (cs_open(arch, mode, &decoder->handle) != CS_ERR_OK)
		return false;
	/* Operands make decoding slower. */
	cs_option(decoder->handle, CS_OPT_DETAIL, with_operands ? CS_OPT_ON : CS_OPT_OFF);
	decoder->instruction = cs_malloc(decoder->handle);
	decoder->window = window;
	if (!decoder->instruction)
		cs_close(&decoder->handle);
	return decoder->instruction;
}

static void decoder_close(struct decoder *decoder)
{
	cs_free(decoder->instruction, 1);
	cs_close(&decoder->handle);
}

struct decoder *decoder_alloc(const struct code_window *window)
{
	struct decoder *decoder = xnew(struct decoder);

	if (decoder_open(decoder, window, false))
		return decoder;
	free(decoder);
	return NULL;
}

void decoder_free(struct decoder *decoder)
{
	if (decoder)
		decoder_close(decoder);
	free(decoder);
}

static void describe(const cs_insn *found, struct instruction *line)
{
	line->address = found->address;
	snprintf(line->text, sizeof(line->text), "%.15s%s%.79s", found->mnemonic,
		 found->op_str[0] ? " " : "", found->op_str);
}

size_t decoder_read(struct decoder *decoder, const uint8_t *code, size_t size,
		    struct instruction *line)
{
	uint64_t address = line->address;

	if (!cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->instruction))
		return 0;
	describe(decoder->instruction, line);
	return decoder->instruction->size;
}

/* Decodes the instruction at *@at, and moves past it. */
static bool decode(struct decoder *decoder, size_t *at)
{
	const struct code_window *window = decoder->window;
	const uint8_t *code = window->bytes + *at;
	uint64_t address = window->ip - window->before + *at;
	size_t left = window->size - *at;

	if (!left || !cs_disasm_iter(decoder->handle, &code, &left, &address, decoder->instruction))
		return false;
	*at += decoder->instruction->size;
	return true;
}

/*
 * x86 cannot be decoded backward. This takes the first start that leads exactly to the ip, and
 * leaves out its first instructions, which may be made up until the decoding falls into step.
 */
static size_t find_start(struct decoder *decoder)
{
	const struct code_window *window = decoder->window;
	bool aligned = window->abi == ABI_ARM64;
	/* A start that falls into step with an earlier one misses the ip as that did. */
	bool *tried = xcalloc(window->before + 1, sizeof(*tried));
	size_t found = window->before;

	for (size_t start = aligned ? window->before % 4 : 0; start < window->before;
	     start += aligned ? 4 : 1) {
		bool certain = aligned || (start == 0 && window->begins_function);
		size_t at = start, trusted = start;

		while (at < window->before && !tried[at]) {
			tried[at] = true;
			if (decode(decoder, &at) && !certain &&
			    trusted < start + LONGEST_INSTRUCTION)
				trusted = at;
		}
		if (at == window->before) {
			found = trusted;
			break;
		}
	}
	free(tried);
	return found;
}

static bool list_decoded(const struct code_window *window, struct listing *out)
{
	struct decoder decoder;
	size_t at;

	if (!decoder_open(&decoder, window, false))
		return false;
	at = find_start(&decoder);
	while (true) {
		const cs_insn *found = decoder.instruction;
		struct instruction line;

		if (at == window->before)
			out->current = out->count;
		if (!decode(&decoder, &at))
			break;
		describe(found, &line);
		vector_push(out, line);
	}
	if (at == window->before)
		list_bytes(window, at, MIN(at + LONGEST_INSTRUCTION, window->size), out);
	decoder_close(&decoder);
	return true;
}

static const struct register_name *operand_register(const struct decoder *decoder, unsigned int id)
{
	const char *name = id ? cs_reg_name(decoder->handle, id) : NULL;
	enum abi abi = decoder->window->abi;
	char whole[16];

	if (!name)
		return NULL;
	if (abi != ABI_ARM64)
		return register_find(abi, name) ?: register_find(ABI_I386, name);
	if (!strcmp(name, "fp"))
		name = "x29";
	snprintf(whole, sizeof(whole), "%c%.8s", name[0] == 'w' ? 'x' : name[0], name + 1);
	return register_find(abi, strcmp(whole, "x30") ? whole : "lr");
}

static uint64_t register_bit(const struct register_name *name)
{
	return name ? UINT64_C(1) << name->index : 0;
}

static uint64_t x86_operand_registers(const struct decoder *decoder, const x86_op_mem *memory,
				      const struct registers *registers, uint64_t address)
{
	const struct register_name *base = operand_register(decoder, memory->base);
	const struct register_name *index = operand_register(decoder, memory->index);
	/* The bases of these segments are not sampled, so the sum cannot be checked. */
	bool segmented = memory->segment == X86_REG_FS || memory->segment == X86_REG_GS;
	uint64_t sum = (uint64_t)memory->disp;

	if (base)
		sum += registers->value[base->index];
	if (base && base->role == REGISTER_IP)
		sum += decoder->instruction->size;
	if (index)
		sum += registers->value[index->index] * (uint64_t)memory->scale;
	if (registers->abi == ABI_I386)
		sum = (uint32_t)sum;
	if (!segmented && address - sum >= WIDEST_ACCESS)
		return 0;
	return register_bit(base) | register_bit(index);
}

static bool decode_registers(const struct code_window *window, const struct registers *registers,
			     uint64_t address, uint64_t *bits)
{
	struct decoder decoder;
	size_t at = window->before;
	bool decoded;

	if (!decoder_open(&decoder, window, true))
		return false;
	decoded = decode(&decoder, &at);
	if (decoded && window->abi == ABI_ARM64) {
		const cs_arm64 *detail = &decoder.instruction->detail->arm64;

		for (size_t i = 0; i < detail->op_count; i++) {
			const arm64_op_mem *memory = &detail->operands[i].mem;

			if (detail->operands[i].type == ARM64_OP_MEM)
				*bits |= register_bit(operand_register(&decoder, memory->base)) |
					 register_bit(operand_register(&decoder, memory->index));
		}
	} else if (decoded) {
		const cs_x86 *detail = &decoder.instruction->detail->x86;

		for (size_t i = 0; i < detail->op_count; i++)
			if (detail->operands[i].type == X86_OP_MEM)
				*bits |= x86_operand_registers(&decoder, &detail->operands[i].mem,
							       registers, address);
	}
	decoder_close(&decoder);
	return decoded;
}

#else

struct decoder *decoder_alloc(const struct code_window *window)
{
	return NULL;
}

void decoder_free(struct decoder *decoder)
{
}

size_t decoder_read(struct decoder *decoder, const uint8_t *code, size_t size,
		    struct instruction *line)
{
	return 0;
}

static bool list_decoded(const struct code_window *window, struct listing *out)
{
	return false;
}

static bool decode_registers(const struct code_window *window, const struct registers *registers,
			     uint64_t address, uint64_t *bits)
{
	return false;
}

#endif

void disassemble(const struct code_window *window, struct listing *out)
{
	if (holds_ip(window) && !list_decoded(window, out))
		list_undecoded(window, out);
}

static uint64_t registers_holding(const struct registers *registers, uint64_t address)
{
	size_t count;
	const struct register_name *names = register_names(registers->abi, &count);
	uint64_t bits = 0;

	/* Address 0 is skipped: many registers hold 0 by chance. */
	for (size_t i = 0; address && i < count; i++)
		if (names[i].role == REGISTER_GENERAL &&
		    registers->value[names[i].index] == address)
			bits |= UINT64_C(1) << names[i].index;
	return bits;
}

uint64_t address_registers(const struct code_window *window, const struct registers *registers,
			   uint64_t address)
{
	size_t word = abi_word_size(registers->abi);
	uint64_t bits = 0;

	if (address - registers_ip(registers) < LONGEST_INSTRUCTION)
		return role_bit(registers->abi, REGISTER_IP);
	if (!holds_ip(window) || window->abi != registers->abi ||
	    !decode_registers(window, registers, address, &bits))
		bits = registers_holding(registers, address);
	/* push, pop, call and ret name no operand in memory. */
	if (!bits && address - (registers_sp(registers) - word) < 2 * word)
		return role_bit(registers->abi, REGISTER_SP);
	return bits;
}
