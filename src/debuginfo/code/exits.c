/* Finds a function's returns by decoding it, its cold parts, and the functions that it jumps to. */
#include "frames.h"
#include <inttypes.h>
#include <ttop/arch/branches.h>
#include <ttop/base/optional.h>

#define PARTS_MAX 32
#define EXITS_MAX 256
#define SKIPPED_MAX 16

struct part {
	uint64_t start, size;
};

struct search {
	struct elf_file *file;
	bool follow;
	struct part parts[PARTS_MAX];
	size_t part_count;
	struct function_exits *exits;
};

static bool is_known(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->part_count; i++)
		if (address - search->parts[i].start < search->parts[i].size)
			return true;
	return false;
}

/* A tail call needs the stack as it was at the entry. */
static bool has_frame(const struct search *search, uint64_t address)
{
	enum abi abi = search->file->main.image.abi;
	struct frame_base base;

	return frame_base_at(elf_file_eh_frame(search->file), address, &base) &&
	       (register_from_dwarf(abi, base.dwarf_register) != register_roles(abi)->sp ||
		base.offset != (abi == ABI_X86_64 ? 8 : 0));
}

static bool stays_inside(const struct search *search, const struct branch *jump)
{
	uint64_t first = 0;

	if (jump->target)
		image_read(&search->file->main.image, jump->target, &first, sizeof(first));
	return is_known(search, first) || has_frame(search, jump->address) ||
	       parser_goroutine_access_at(search->file, jump->address);
}

static bool is_in_plt(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->main.elf, at));)
		if (gelf_getshdr(at, &header) && header.sh_flags & SHF_EXECINSTR &&
		    address - header.sh_addr < header.sh_size)
			return strstr(section_name(file->main.elf, &header), "plt");
	return false;
}

static int add_exit(struct search *search, uint64_t address, bool is_jump, struct error *err)
{
	vector_for_each(other, search->exits)
		if (other->address == address)
			return 0;
	if (!parser_address_fit_for_uprobe(search->file, &address))
		return error_set(err, "the kernel cannot probe the instruction at 0x%" PRIx64,
				 address);
	if (search->exits->count == EXITS_MAX)
		return error_set(err, "it has more than %d returns", EXITS_MAX);
	vector_push(search->exits, (struct function_exit){ address, is_jump });
	search->exits->jumps |= is_jump;
	return 0;
}

static int follow_jump(struct search *search, const struct branch *jump, struct error *err)
{
	const struct elf_symbol *symbol = parser_symbol_at(search->file, jump->target);
	bool is_cold =
		has_frame(search, jump->address) || (symbol && strstr(symbol->name, ".cold"));
	struct part part;

	if ((is_cold || search->follow) && search->part_count < PARTS_MAX &&
	    !is_in_plt(search->file, jump->target) &&
	    function_bounds_at(search->file, jump->target, &part.start, &part.size)) {
		search->parts[search->part_count++] = part;
		search->exits->shared |= !is_cold;
		return 0;
	}
	if (is_cold || jump->kind == BRANCH_CONDITIONAL)
		return error_set(err, "the jump at 0x%" PRIx64 " cannot be followed",
				 jump->address);
	return add_exit(search, jump->address, true, err);
}

static int add_branch(struct search *search, const struct branch *branch, struct error *err)
{
	if (branch->kind == BRANCH_RETURN)
		return add_exit(search, branch->address, false, err);
	if (branch->kind != BRANCH_INDIRECT)
		return is_known(search, branch->target) ? 0 : follow_jump(search, branch, err);
	return stays_inside(search, branch) ? 0 : add_exit(search, branch->address, true, err);
}

static int search_part(struct search *search, struct part part, struct error *err)
{
	const char *lacking = optional_part_lacking(OPTIONAL_DISASSEMBLER);
	struct code_window code = code_read(search->file, part.start, part.size);
	struct branches branches = { 0 };
	int result = 0;

	if (!code.bytes || !branches_find(&code, &branches))
		result = lacking ? error_set(err, "this ttop has no disassembler") :
				   error_set(err, "the code at 0x%" PRIx64 " cannot be decoded",
					     part.start);
	vector_for_each(branch, &branches)
		result = result ?: add_branch(search, branch, err);
	vector_free(&branches);
	free((void *)code.bytes);
	return result;
}

int parser_function_exits_find(struct elf_file *file, uint64_t address, bool follow,
			       struct function_exits *out, struct error *err)
{
	struct search search = { file, .follow = follow, .part_count = 1, .exits = out };
	struct part *whole = &search.parts[0];
	int result = 0;

	if (file->main.image.abi != ABI_NATIVE)
		return error_set(err, "it is built for another architecture");
	if (!function_bounds_at(file, address, &whole->start, &whole->size) ||
	    whole->start != address)
		return error_set(err, "the bounds of the function are unknown");
	for (size_t i = 0; i < search.part_count && !result; i++)
		result = search_part(&search, search.parts[i], err);
	return result;
}

bool parser_address_fit_for_uprobe(struct elf_file *file, uint64_t *address)
{
	const struct image *image = &file->main.image;

	for (int skipped = 0; skipped < SKIPPED_MAX; skipped++) {
		uint8_t code[INSTRUCTION_MAX] = { 0 };

		image_read(image, *address, code, sizeof(code));
		if (!uprobe_misread_length(image->abi, code))
			return !uprobe_is_declined(image->abi, code);
		*address += uprobe_misread_length(image->abi, code);
	}
	return false;
}
