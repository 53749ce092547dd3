#include "frames.h"
#include "src/debuginfo/dwarf/index.h"
#include <ttop/arch/branches.h>
#include <ttop/base/optional.h>

#define SCANNED_MAX (512 * MIB)
#define FUNCTION_SIZE_MAX MIB
#define DECODED_MAX (32 * MIB)
#define INSTRUCTION_START 4

bool frame_base_at(Dwarf_CFI *table, uint64_t address, struct frame_base *out)
{
	Dwarf_Frame *frame;
	Dwarf_Op *op;
	size_t count;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return false;

	bool plain = !dwarf_frame_cfa(frame, &op, &count) && count == 1 && op->atom == DW_OP_bregx;

	if (plain)
		*out = (struct frame_base){ op->number, (int64_t)op->number2 };
	free(frame);
	return plain;
}

bool function_bounds_at(struct elf_file *file, uint64_t address, uint64_t *start, uint64_t *size)
{
	const struct elf_symbol *symbol = parser_symbol_at(file, address);

	if (symbol && symbol->size) {
		*start = symbol->address;
		*size = symbol->size;
		return true;
	}

	const struct code_range *range = unwound_function_at(file, address);

	if (range) {
		*start = range->start;
		*size = range->end - range->start;
	}
	return range;
}

struct code_window code_read(const struct elf_file *file, uint64_t start, uint64_t size)
{
	const struct image *image = &file->main.image;
	uint8_t *bytes = size <= FUNCTION_SIZE_MAX ? xmalloc(size) : NULL;

	if (bytes && image_read(image, start, bytes, size) != size) {
		free(bytes);
		bytes = NULL;
	}
	return (struct code_window){ image->abi, start, bytes, size };
}

/* It takes the bytes that it decodes from @budget. */
static bool splits_instruction(struct elf_file *file, uint64_t address, uint64_t *budget)
{
	uint64_t start, size;

	if (!function_bounds_at(file, address, &start, &size) || start == address || size > *budget)
		return false;

	struct code_window code = code_read(file, start, size);
	bool splits = code.bytes && offset_splits_instruction(&code, address - start);

	*budget -= size;
	free((void *)code.bytes);
	return splits;
}

bool parser_address_splits_instruction(struct elf_file *file, uint64_t address)
{
	return splits_instruction(file, address, &(uint64_t){ DECODED_MAX });
}

/* A compiler restores the stack pointer only in functions whose frame hangs on another register. */
static bool is_switch(struct elf_file *file, uint64_t address, const uint8_t *code,
		      uint64_t *budget)
{
	enum stack_load load = stack_load_at(ABI_NATIVE, code);
	struct frame_base base;

	if (load == STACK_LOAD_NONE ||
	    (load == STACK_LOAD_LOCAL && frame_base_at(elf_file_eh_frame(file), address, &base) &&
	     register_from_dwarf(ABI_NATIVE, base.dwarf_register) !=
		     register_roles(ABI_NATIVE)->sp))
		return false;
	return !splits_instruction(file, address, budget);
}

bool parser_code_switches_stacks(struct elf_file *file)
{
	const struct image *image = &file->main.image;
	const size_t step = ABI_NATIVE == ABI_ARM64 ? 4 : 1;
	uint64_t budget = DECODED_MAX;
	uint8_t block[16 * KIB];
	GElf_Shdr text;

	/* On x86-64, such bytes also occur inside other instructions of many programs. */
	if (image->abi != ABI_NATIVE ||
	    (step == 1 && optional_part_lacking(OPTIONAL_DISASSEMBLER)) ||
	    !section_find(file->main.elf, ".text", &text))
		return false;
	for (size_t at = 0, size = MIN(text.sh_size, SCANNED_MAX), got; at < size;
	     at += got - INSTRUCTION_START) {
		got = image_read(image, text.sh_addr + at, block, MIN(sizeof(block), size - at));
		if (got <= INSTRUCTION_START)
			break;
		for (size_t i = 0; i + INSTRUCTION_START < got; i += step)
			if (is_switch(file, text.sh_addr + at + i, block + i, &budget))
				return true;
	}
	return false;
}

/* The register came with Go 1.17 on x86-64, whose table cannot be told from that of 1.16. */
enum goroutine_access parser_goroutine_access_at(struct elf_file *file, uint64_t address)
{
	struct go_function function;

	if (!go_function_at(&file->go, address, &function))
		return file->go.image || !parser_is_go(file) ? GOROUTINE_NONE : GOROUTINE_HIDDEN;
	return file->go.format >= GO_1_18 || file->main.image.abi == ABI_ARM64 ?
		       GOROUTINE_IN_REGISTER :
		       GOROUTINE_HIDDEN;
}
