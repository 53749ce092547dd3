#include "cfi.h"
#include "golang.h"
#include <dwarf.h>
#include <ttop/base/file.h>
#include <ttop/debuginfo/unwind_tables.h>

/* The dynamic linker's entry code has no table, and calls out within this many bytes. */
#define ENTRY_CODE_SIZE 80
#define GO_TABLE_MAX (256 * MIB)

struct debug_frame {
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *cfi;
};

struct unwind_tables {
	struct image image;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	struct go_table go;
	char *go_bytes;
	struct debug_frame debug;
};

/* A DWARF expression of the form base + offset, perhaps loaded, plus addend. */
struct term {
	int base;
	int64_t offset, addend;
	bool loaded, is_value;
};

static void debug_frame_close(struct debug_frame *debug)
{
	dwarf_end(debug->dwarf);
	elf_end(debug->elf);
	*debug = (struct debug_frame){ 0 };
}

static bool debug_frame_open(struct debug_frame *debug, const struct image *image)
{
	debug->elf = image_begin(image);
	debug->dwarf = cfi_open_debug_frame(image, debug->elf);
	debug->cfi = dwarf_getcfi(debug->dwarf);
	if (!debug->cfi)
		debug_frame_close(debug);
	else
		elf_cntl(debug->elf, ELF_C_FDDONE);
	return debug->cfi;
}

static void load_debug_frame(struct unwind_tables *tables, file_opener *open)
{
	const struct build_id *id = &tables->image.build_id;
	struct image separate;

	if (debug_frame_open(&tables->debug, &tables->image) || !id->length)
		return;

	char *path = build_id_path(id);
	int fd = open(0, path);

	if (image_parse(&separate, fd) && build_id_equal(id, &separate.build_id))
		debug_frame_open(&tables->debug, &separate);
	image_free(&separate);
	file_close(&fd);
	free(path);
}

static void add_resident(struct image *image, uint64_t address, const void *bytes, size_t size)
{
	if (bytes)
		vector_push(&image->resident, (struct resident_range){ address, size, bytes });
}

/* libelf has these in memory already. Without sections, it has the whole file. */
static void keep_eh_frame(struct unwind_tables *tables)
{
	static const char *const names[] = { ".eh_frame_hdr", ".eh_frame" };
	struct image *image = &tables->image;
	size_t size = 0;
	const char *file = elf_nextscn(tables->elf, NULL) ? NULL : elf_rawfile(tables->elf, &size);
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Elf_Scn *section = section_find(tables->elf, names[i], &header);
		const Elf_Data *data = section && header.sh_size <= CFI_TABLE_MAX ?
					       elf_rawdata(section, NULL) :
					       NULL;

		if (data)
			add_resident(image, header.sh_addr, data->d_buf, data->d_size);
	}
	vector_for_each(segment, &image->segments)
		if (segment->offset < size)
			add_resident(image, segment->address, file + segment->offset,
				     MIN(segment->file_size, size - segment->offset));
}

/* The names come first in every format, and nothing says where the last record ends. */
static void keep_go_table(struct unwind_tables *tables)
{
	uint64_t start = tables->go.names;
	const struct segment *segment = image_segment_at(&tables->image, start);

	if (!segment || start - segment->address >= segment->file_size)
		return;

	size_t size = MIN(segment->file_size - (start - segment->address),
			  MIN(tables->image.size, GO_TABLE_MAX));

	tables->go_bytes = xmalloc(size);
	size = image_read(&tables->image, start, tables->go_bytes, size);
	add_resident(&tables->image, start, tables->go_bytes, size);
}

struct unwind_tables *unwind_tables_load(int fd, file_opener *open)
{
	struct unwind_tables *tables = xnew(struct unwind_tables);

	tables->elf = image_parse(&tables->image, fd) ? image_begin(&tables->image) : NULL;
	if (tables->elf) {
		if (go_table_open(&tables->go, &tables->image, tables->elf))
			keep_go_table(tables);
		tables->eh_frame = cfi_open_eh_frame(&tables->image, tables->elf);
		if (tables->eh_frame)
			keep_eh_frame(tables);
		load_debug_frame(tables, open);
		elf_cntl(tables->elf, ELF_C_FDDONE);
	}
	tables->image.fd = -1;
	return tables;
}

void unwind_tables_free(struct unwind_tables *tables)
{
	if (!tables)
		return;
	debug_frame_close(&tables->debug);
	if (tables->eh_frame)
		dwarf_cfi_end(tables->eh_frame);
	elf_end(tables->elf);
	image_free(&tables->image);
	free(tables->go_bytes);
	free(tables);
}

const struct image *unwind_tables_image(const struct unwind_tables *tables)
{
	return &tables->image;
}

static bool parse_term(enum abi abi, const Dwarf_Op *ops, size_t count, struct term *term)
{
	*term = (struct term){ .base = -1 };
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		bool fresh = op == ops || (op == ops + 1 && term->base == BASE_CFA);

		if (op == ops && op->atom == DW_OP_call_frame_cfa) {
			term->base = BASE_CFA;
		} else if (fresh && op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
			term->base = register_from_dwarf(abi, op->atom - DW_OP_breg0);
			term->offset = (int64_t)op->number;
		} else if (fresh && (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)) {
			term->base = register_from_dwarf(abi, op->number);
			term->is_value = op->atom == DW_OP_regx;
			term->offset = term->is_value ? 0 : (int64_t)op->number2;
		} else if (op->atom == DW_OP_plus_uconst) {
			int64_t *sum = term->loaded ? &term->addend : &term->offset;

			*sum = (int64_t)((uint64_t)*sum + op->number);
		} else if (op->atom == DW_OP_deref && !term->loaded) {
			term->loaded = true;
		} else if (op->atom == DW_OP_stack_value) {
			term->is_value = true;
		} else {
			return false;
		}
	}
	return term->base >= 0 && term->offset == (int32_t)term->offset &&
	       term->addend == (int32_t)term->addend;
}

/* libunwind runs whatever it is given: keep loops, division and its own stack from it. */
static bool is_harmless(const Dwarf_Op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t atom = ops[i].atom;

		if (atom == DW_OP_skip || atom == DW_OP_bra || atom == DW_OP_div ||
		    atom == DW_OP_mod || atom == DW_OP_pick || atom == DW_OP_deref_size)
			return false;
	}
	return count <= 32;
}

static enum rule_kind translate(enum abi abi, Dwarf_Frame *frame, struct rule *rule,
				struct saved_register *saves)
{
	const struct register_roles *roles = register_roles(abi);
	bool signal_frame, returns = roles->return_address != roles->ip;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &signal_frame);
	Dwarf_Op room[3], *ops;
	struct term term;
	size_t count;

	if (return_column < 0 || dwarf_frame_register(frame, return_column, room, &ops, &count))
		return RULE_UNKNOWN;
	if (!count && ops && !returns)
		return RULE_OUTERMOST;
	if (dwarf_frame_cfa(frame, &ops, &count) || !count || !is_harmless(ops, count))
		return RULE_UNKNOWN;

	bool general = !parse_term(abi, ops, count, &term) || term.base == BASE_CFA;
	bool indirect = term.loaded || signal_frame;

	*rule = (struct rule){ .cfa_register = (uint8_t)term.base,
			       .cfa_loaded = term.loaded,
			       .signal_frame = signal_frame,
			       .cfa_offset = (int32_t)term.offset,
			       .cfa_addend = (int32_t)term.addend };
	for (int number = 0; number < roles->dwarf_count; number++) {
		uint8_t target = (uint8_t)register_from_dwarf(abi, number);

		if (dwarf_frame_register(frame, number, room, &ops, &count) ||
		    !is_harmless(ops, count))
			return RULE_UNKNOWN;
		if (!count && ops && target == roles->return_address)
			return RULE_OUTERMOST;
		if (!count)
			continue;
		returns |= target == roles->return_address;
		general |= !parse_term(abi, ops, count, &term) || term.loaded;
		if (target == roles->sp && term.base == BASE_CFA && term.is_value && !term.offset)
			continue;
		indirect |= term.base != BASE_CFA || term.is_value || target == roles->sp;
		saves[rule->save_count++] =
			(struct saved_register){ (int32_t)term.offset, target, (uint8_t)term.base,
						 !term.is_value };
	}
	if (!returns)
		return RULE_UNKNOWN;
	return general ? RULE_LIBUNWIND : indirect ? RULE_INDIRECT : RULE_PLAIN;
}

static enum rule_kind find_in_cfi(enum abi abi, Dwarf_CFI *cfi, uint64_t address, struct rule *rule,
				  struct saved_register *saves)
{
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return RULE_UNKNOWN;

	enum rule_kind kind = translate(abi, frame, rule, saves);

	free(frame);
	return kind;
}

static enum rule_kind find_in_go(const struct go_table *table, uint64_t address, bool in_call,
				 struct rule *rule, struct saved_register *saves)
{
	struct go_function function;

	if (!go_function_at(table, address, &function))
		return RULE_UNKNOWN;
	if (function.outermost)
		return RULE_OUTERMOST;
	if (function.switches_stack && in_call) {
		struct buffer name = { 0 };
		/* It enters the scheduler, which never returns to the goroutine's frames. */
		bool final = !strcmp(go_function_name(table, &function, &name), "runtime.mcall");

		buffer_free(&name);
		return final ? RULE_OUTERMOST : RULE_SWITCHED;
	}

	const struct register_roles *roles = register_roles(table->image->abi);
	int32_t size = go_frame_size(table, &function, address), word = roles->word_size;
	bool pushed = roles->return_address == roles->ip;

	if (size < 0 || size > INT32_MAX - word)
		return RULE_UNKNOWN;
	*rule = (struct rule){ .cfa_register = roles->sp,
			       .cfa_offset = pushed ? size + word : size };
	if (pushed || size)
		saves[rule->save_count++] =
			(struct saved_register){ pushed ? -word : -size, roles->return_address,
						 BASE_CFA, true };
	return RULE_PLAIN;
}

/* Whether the instruction at @address belongs to "mov x8, #139; svc #0" or follows it. */
static bool is_arm64_signal_return(struct image image, int fd, uint64_t address, bool in_call)
{
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	uint32_t code[ARRAY_SIZE(trampoline)];

	image.fd = fd;
	for (uint64_t back = 0; back <= (in_call ? 0 : sizeof(code)); back += sizeof(*code))
		if (image_read(&image, address - back, code, sizeof(code)) == sizeof(code) &&
		    !memcmp(code, trampoline, sizeof(code)))
			return true;
	return false;
}

/* The kernel gives its arm64 trampoline no table. The signal frame has all registers in order. */
static enum rule_kind describe_arm64_signal_frame(struct rule *rule, struct saved_register *saves)
{
	/* After the siginfo, the head of a ucontext and the fault's address. */
	const int32_t first = 128 + 176 + 8, word = sizeof(uint64_t);
	const struct register_roles *roles = register_roles(ABI_ARM64);

	*rule = (struct rule){ .cfa_register = roles->sp,
			       .cfa_offset = first + word * roles->sp,
			       .cfa_loaded = true,
			       .signal_frame = true };
	for (uint8_t target = 0; target < roles->dwarf_count; target++)
		saves[rule->save_count++] =
			(struct saved_register){ first + word * target, target, roles->sp, true };
	return RULE_INDIRECT;
}

static bool is_entry_code(const struct unwind_tables *tables, uint64_t address)
{
	uint64_t entry = tables->image.entry;
	GElf_Shdr header;

	if (!entry || address - entry >= ENTRY_CODE_SIZE)
		return false;
	/* Older linkers give a library an entry too: the start of its text. */
	return !section_find(tables->elf, ".text", &header) || header.sh_addr != entry ||
	       section_find(tables->elf, ".interp", &header) ||
	       !section_find(tables->elf, ".dynamic", &header);
}

void unwind_tables_find(struct unwind_tables *tables, int fd, uint64_t address, bool in_call,
			struct rule *rule, struct saved_register *saves)
{
	const struct image *image = &tables->image;
	enum rule_kind kind = find_in_cfi(image->abi, tables->eh_frame, address, rule, saves);

	if ((kind == RULE_UNKNOWN || rule->signal_frame) && image->abi == ABI_ARM64 &&
	    is_arm64_signal_return(*image, fd, address + in_call, in_call))
		kind = describe_arm64_signal_frame(rule, saves);
	/* A signal trampoline is returned to at its first byte, and ends with its syscall. */
	if (kind == RULE_UNKNOWN &&
	    find_in_cfi(image->abi, tables->eh_frame, in_call ? address + 1 : address - 1, rule,
			saves) == RULE_INDIRECT &&
	    rule->signal_frame)
		kind = RULE_INDIRECT;
	if (kind == RULE_UNKNOWN)
		kind = find_in_go(&tables->go, address, in_call, rule, saves);
	if (kind == RULE_UNKNOWN) {
		kind = find_in_cfi(image->abi, tables->debug.cfi, address, rule, saves);
		/* libunwind reads only .eh_frame. */
		if (kind == RULE_LIBUNWIND)
			kind = RULE_UNKNOWN;
	}
	if (kind == RULE_UNKNOWN && is_entry_code(tables, address))
		kind = RULE_OUTERMOST;
	if (kind != RULE_PLAIN && kind != RULE_INDIRECT)
		*rule = (struct rule){ .signal_frame =
					       kind == RULE_LIBUNWIND && rule->signal_frame };
	for (size_t i = 0; kind == RULE_PLAIN && i < rule->save_count; i++) {
		if (saves[i].offset > -(int32_t)sizeof(uint64_t))
			kind = RULE_INDIRECT;
		rule->save_depth = MAX(rule->save_depth, -(uint32_t)saves[i].offset);
	}
	rule->kind = (uint8_t)kind;
}
