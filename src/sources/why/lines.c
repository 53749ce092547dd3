#include "lines.h"

#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/debuginfo/elf_names.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/kernel/kcore.h>
#include <ttop/process/target_file.h>

#define MAX_FUNCTION_BYTES (64 * KIB)

struct kernel_lines {
	const struct kallsyms *symbols;
	struct elf_file *vmlinux;
	uint64_t text_start, text_end, bias;
	struct map by_address; /* struct place */
	struct map settings;   /* struct setting, by function, errno and last call */
};

struct place {
	char *text;  /* "FILE:LINE" */
	bool is_own; /* the instruction's own line, and not that of a helper's call */
};

/* The instructions of a function that load an errno. */
struct setting {
	uint64_t address; /* of the last one found */
	unsigned int count;
	uint64_t after_call; /* the one that directly follows the function's last call, or 0 */
};

static bool is_header(const char *file)
{
	const char *dot = file ? strrchr(file, '.') : NULL;

	return dot && !strcmp(dot, ".h");
}

/* The line in a helper that was inlined from a header would say less than that of its call. */
static const struct place *place_at(struct kernel_lines *lines, uint64_t address)
{
	static char nothing[1];
	static const struct place unknown = { nothing };
	struct place *place = map_get(&lines->by_address, address);

	if (place)
		return place;
	if (address < lines->text_start || address >= lines->text_end ||
	    vmlinux_was_written(lines->vmlinux))
		return &unknown;

	struct naming naming = { 0 };
	const struct location_name *name = naming.names;

	elf_file_name_code(lines->vmlinux, address - lines->bias, &naming);
	while (name + 1 < naming.names + naming.count && is_header(name->file))
		name++;
	place = xnew(struct place);
	place->is_own = name == naming.names && name->file && name->line;
	place->text =
		name->file && name->line ? xasprintf("%s:%u", name->file, name->line) : xstrdup("");
	map_put(&lines->by_address, address, place);
	naming_free(&naming);
	return place;
}

static void free_place(void *place)
{
	free(((struct place *)place)->text);
	free(place);
}

struct kernel_lines *kernel_lines_open(const struct kallsyms *symbols, const char *vmlinux,
				       struct error *err)
{
	uint64_t linked_at = 0;
	struct elf_file *file = vmlinux_for_naming(vmlinux, target_file_open, &linked_at, err);

	if (!file)
		return NULL;

	struct kernel_lines *lines = xnew(struct kernel_lines);

	*lines = (struct kernel_lines){ symbols, file, kallsyms_address(symbols, "_stext"),
					kallsyms_address(symbols, "_etext") };
	lines->bias = lines->text_start - linked_at;
	/* The first lookup builds the index, which capture should not wait for. */
	place_at(lines, kallsyms_address(symbols, "schedule"));
	return lines;
}

void kernel_lines_close(struct kernel_lines *lines)
{
	if (!lines)
		return;
	elf_file_close(lines->vmlinux);
	map_free(&lines->by_address, free_place);
	map_free(&lines->settings, free);
	free(lines);
}

/* The length of an x86-64 mov up to the 32-bit constant at @at; 0 if it belongs to no mov. */
static size_t move_before(const uint8_t *code, size_t at)
{
	/* To a register, or to a place in the frame: (%rsp), 8(%rsp), -8(%rbp), 128(%rsp). */
	static const struct {
		uint8_t length, opcode, opcode_mask, operand, operand_mask;
	} forms[] = {
		{ 2, 0xc7, 0xff, 0xc0, 0xf8 }, { 3, 0xc7, 0xff, 0x04, 0xff },
		{ 4, 0xc7, 0xff, 0x44, 0xff }, { 3, 0xc7, 0xff, 0x45, 0xff },
		{ 7, 0xc7, 0xff, 0x84, 0xff }, { 1, 0xb8, 0xf8, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = forms[i].length;

		if (at >= length && (code[at - length] & forms[i].opcode_mask) == forms[i].opcode &&
		    (code[at - length + 1] & forms[i].operand_mask) == forms[i].operand)
			return length;
	}
	return 0;
}

static void search_symbol(const struct kallsyms *symbols, const struct kernel_symbol *symbol,
			  int number, uint64_t last_call, struct setting *setting)
{
	const struct kernel_symbol *next = symbol, *end = symbols->items + symbols->count;
	int32_t constant = -number;

	while (next < end && next->address == symbol->address)
		next++;

	size_t size = next < end ? MIN(next->address - symbol->address, MAX_FUNCTION_BYTES) : 0;
	uint8_t *code = xmalloc(size + 1);

	if (kcore_read(symbol->address, code, size))
		size = 0;
	for (size_t at = 0; at + sizeof(constant) <= size; at++) {
		size_t length =
			memcmp(code + at, &constant, sizeof(constant)) ? 0 : move_before(code, at);

		if (!length)
			continue;
		setting->address = symbol->address + at - length;
		setting->count++;
		/* The instruction may begin with a REX prefix. */
		if (setting->address - last_call <= 1)
			setting->after_call = setting->address;
	}
	free(code);
}

/* Where the function loads the errno, or 0 if it has several places and nothing tells which. */
static uint64_t find_setting(struct kernel_lines *lines, const struct origin_step *step, int number)
{
	const struct kernel_function *function = step->function;
	uint64_t key = hash_add(hash_add(function->address, (uint64_t)number), step->last_call);
	struct setting *setting = map_get(&lines->settings, key);

	if (!setting) {
		char *cold_name = xasprintf("%s.cold", function->name);
		const struct kernel_symbol *warm = kallsyms_at(lines->symbols, function->address);
		const struct kernel_symbol *cold = kallsyms_find(lines->symbols, cold_name, NULL);

		setting = xnew(struct setting);
		map_put(&lines->settings, key, setting);
		if (warm)
			search_symbol(lines->symbols, warm, number, step->last_call, setting);
		if (cold)
			search_symbol(lines->symbols, cold, number, step->last_call, setting);
		free(cold_name);
	}
	return setting->count == 1 ? setting->address : setting->after_call;
}

bool kernel_lines_list(struct kernel_lines *lines, const struct origin *origin, int number,
		       struct buffer *out)
{
	const struct origin_step *first = origin->items;
	uint64_t setting = first->function ? find_setting(lines, first, number) : 0;

	/* The compiler moved the instruction among those of a helper, and given it that line. */
	if (!place_at(lines, setting)->is_own)
		setting = 0;
	vector_for_each(step, origin) {
		/* A return address lies behind its call, and so may be on the next line. */
		uint64_t address = step == first && step->function ?
					   setting ?: step->function->address :
					   step->last_call - 1;
		const char *line = place_at(lines, address)->text;

		buffer_add(out, line, strlen(line) + 1);
	}
	return setting;
}
