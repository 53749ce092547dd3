#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>
#include <ttop/debuginfo/code.h>
#include <ttop/kernel/kallsyms.h>

#include "src/sources/probes/fetch/operand.h"
#include "src/sources/probes/sites/resolver.h"
#include "src/sources/probes/sites/symbol_match.h"
#include "watch_plan.h"

#define WORD_SIZE ((uint64_t)8)
/* perf's, for a bare address. */
#define DEFAULT_LENGTH ((uint64_t)4)

/* NAME[MEMBERS][+OFFSET][/LENGTH][:ACCESS], where the name may be an address. */
struct request {
	char *name, *members;
	uint64_t offset, length;
	uint32_t access;
};

struct variable_place {
	uint64_t address, size;
};

static int parse_access(const char *text, uint32_t *out, struct error *err)
{
	if (!strcmp(text, "w"))
		*out = HW_BREAKPOINT_W;
	else if (!strcmp(text, "rw") || !strcmp(text, "wr"))
		*out = HW_BREAKPOINT_RW;
	else if (!strcmp(text, "r"))
		*out = HW_BREAKPOINT_R;
	else if (!strcmp(text, "x"))
		*out = HW_BREAKPOINT_X;
	else
		return error_usage(err, "'%s' is no kind of access. Use w, rw, r or x.", text);
#ifdef __x86_64__
	if (*out == HW_BREAKPOINT_R)
		return error_usage(err, "this processor cannot watch reads alone. Use :rw.");
#endif
	return 0;
}

/* Cuts "@sign NUMBER" off the end of @text, if it is there. */
static int cut_number(char *text, char sign, uint64_t *out, const char *what, struct error *err)
{
	char *at = strrchr(text, sign), *end;

	if (!at)
		return 0;
	*at++ = '\0';
	errno = 0;
	*out = strtoull(at, &end, 0);
	if (!isdigit((unsigned char)*at) || *end || errno || (sign == '/' && !*out))
		return error_usage(err, "'%s' is no %s", at, what);
	return 0;
}

static int parse_request(struct request *out, const char *text, struct error *err)
{
	char *colon;
	size_t length;

	out->name = xstrdup(text);
	out->access = HW_BREAKPOINT_W;
	colon = strrchr(out->name, ':');
	if (colon && (colon == out->name || colon[-1] != ':')) {
		*colon = '\0';
		if (parse_access(colon + 1, &out->access, err))
			return -1;
	}
	if (cut_number(out->name, '/', &out->length, "length", err) ||
	    cut_number(out->name, '+', &out->offset, "offset", err))
		return -1;
	if (strstr(out->name, "->"))
		return error_usage(err, "a watchpoint cannot follow a pointer. Give the address: "
					"mem:0xADDRESS.");
	length = strcspn(out->name, ".[");
	out->members = xstrdup(out->name + length);
	out->name[length] = '\0';
	return length ? 0 : error_usage(err, "a watchpoint is mem:0xADDRESS or mem:VARIABLE");
}

/* A function's static variable has a number after its name, or with clang its function before. */
static bool is_named(const char *symbol, const char *name)
{
	const char *dot = strchr(symbol, '.');

	return symbol_match(symbol, name) == MATCH_SAME ||
	       (dot && ((size_t)(dot - symbol) == strlen(name) && isdigit((unsigned char)dot[1]) ?
				starts_with(symbol, name) :
				!strcmp(dot + 1, name)));
}

static int refuse_unknown(const char *owner, const struct suggestion *suggestion, struct error *err)
{
	if (suggestion->best)
		error_usage(err, "%s has no variable '%s'. Did you mean %s?", owner,
			    suggestion->typed, suggestion->best);
	else
		error_usage(err, "%s has no global or static variable '%s'.", owner,
			    suggestion->typed);
	return 1;
}

static int find_member(struct probed_file *image, const struct request *request,
		       struct variable_place *out, struct error *err)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(image->file, &count);
	struct debug_variable variable;
	struct scope scope = { 0 };
	struct operand operand;

	if (probed_file_load_dwarf(image, "members", err))
		return -1;
	for (size_t i = 0; i < count && !scope.depth; i++)
		if (symbols[i].function)
			scope_at(image->file, symbols[i].address, &scope);
	if (!scope_find_global(&scope, request->name, true, &variable) ||
	    variable.home != HOME_ADDRESS)
		return error_usage(err,
				   "the debug information does not describe %s. Give "
				   "%s+OFFSET/LENGTH.",
				   request->name, request->name);
	operand = operand_at(STORAGE_POSITION, "", (int64_t)variable.number);
	operand.type = variable.type;
	if (operand_follow(&operand, request->members, err))
		return error_usage(err, "%s%s: %s", request->name, request->members, err->text);
	if (operand.storage != STORAGE_POSITION)
		return error_usage(err, "a watchpoint cannot follow a pointer. Give the address: "
					"mem:0xADDRESS.");
	*out = (struct variable_place){ (uint64_t)operand.offset,
					c_type_shape(&operand.type).size };
	return 0;
}

/* Returns 1 with @err set if the file has no such name. */
static int find_in_file(struct probed_file *image, const struct request *request,
			struct variable_place *out, struct error *err)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(image->file, &count), *found = NULL;
	char *whole = xasprintf("%s%s", request->name, request->members);
	struct suggestion suggestion = { request->name };
	bool is_ambiguous = false, has_dots = false;

	for (const struct elf_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (symbol->function != (request->access == HW_BREAKPOINT_X))
			continue;
		/* Go's names have dots, as the compiler's for static variables do. */
		if (*request->members && !strcmp(symbol->name, whole)) {
			found = symbol;
			has_dots = true;
			break;
		}
		if (is_named(symbol->name, request->name)) {
			is_ambiguous |= found && found->address != symbol->address;
			found = symbol;
		}
		suggestion_offer(&suggestion, symbol->name);
	}
	free(whole);
	if (!found)
		return refuse_unknown(image->path, &suggestion, err);
	if (is_ambiguous && !has_dots)
		return error_usage(err,
				   "%s has several variables named %s. Give the symbol's whole "
				   "name as nm lists it, or mem:0xADDRESS.",
				   image->path, request->name);
	*out = (struct variable_place){ found->address, found->size };
	return *request->members && !has_dots ? find_member(image, request, out, err) : 0;
}

/* The kernel's table has no sizes, so the variable is taken to reach to the next, or for a word. */
static int find_in_kernel(struct resolver *resolver, const struct request *request,
			  struct variable_place *out, struct error *err)
{
	const struct kallsyms *table = resolver_kallsyms(resolver);
	const struct kernel_symbol *symbol = kallsyms_find(table, request->name, NULL),
				   *next = symbol;
	struct suggestion suggestion = { request->name };

	if (table->hidden)
		return kallsyms_explain(table, "the kernel's variables cannot be found", err);
	if (!symbol) {
		vector_for_each(other, table)
			if (!kernel_symbol_is_function(other))
				suggestion_offer(&suggestion, other->name);
		return refuse_unknown("the kernel", &suggestion, err);
	}
	if (*request->members)
		return error_usage(err, "give a member of the kernel's %s as %s+OFFSET/LENGTH",
				   symbol->name, symbol->name);
	if ((int64_t)symbol->address >= 0 || symbol->type == 'A')
		return error_usage(err, "%s is per CPU, and has no single address", symbol->name);
	while (next < table->items + table->count - 1 && next->address == symbol->address)
		next++;
	out->address = symbol->address;
	out->size = MIN(next->address - symbol->address - 1,
			WORD_SIZE - (symbol->address + request->offset) % WORD_SIZE - 1) +
		    1 + request->offset;
	return 0;
}

/* The program of the command or of the first process; NULL if there is none. */
static struct probed_file *target_program(struct resolver *resolver)
{
	const struct probed_programs *programs = &resolver->programs;
	char *path = programs->command	  ? program_find(programs->command) :
		     programs->pids.count ? xasprintf("/proc/%d/exe", programs->pids.items[0]) :
					    NULL;
	struct error ignored;
	struct probed_file *image = path ? resolver_binary(resolver, path, &ignored) : NULL;

	free(path);
	return image;
}

static int anchor_in_file(struct probe_plan *plan, const struct probed_file *image,
			  struct variable_place *place, struct error *err)
{
	uint64_t text, size;

	if (!elf_file_section(image->file, ".text", &text, &size) ||
	    !elf_file_offset_of(image->file, text, &plan->watch.anchor_offset))
		return error_set(err, "%s has no code by which to find it in memory", image->path);
	plan->watch.path = xstrdup(image->path);
	place->address -= text;
	return 0;
}

/* Without a binary, the target's own program comes before the kernel. */
static int find_variable(struct probe_plan *plan, struct resolver *resolver, const char *binary,
			 const struct request *request, struct variable_place *out,
			 struct error *err)
{
	struct probed_file *image =
		binary ? resolver_binary(resolver, binary, err) : target_program(resolver);
	int result = image ? find_in_file(image, request, out, err) : 1;
	struct error in_kernel;

	if (!result)
		return anchor_in_file(plan, image, out, err);
	if (result < 0 || binary)
		return -1;
	result = find_in_kernel(resolver, request, out, &in_kernel);
	if (result < 0 ||
	    (result && (!image || (!strchr(err->text, '?') && strchr(in_kernel.text, '?')))))
		*err = in_kernel;
	return result ? -1 : 0;
}

/* A register watches 1, 2, 4 or 8 bytes that are aligned to their number. */
static int add_registers(struct probe_plan *plan, const struct planner *planner,
			 const struct request *request, uint64_t address, uint64_t length,
			 uint64_t skew, struct error *err)
{
	for (uint64_t left = length, size; left; address += size, left -= size) {
		for (size = WORD_SIZE; size > left || (address + skew) % size;)
			size /= 2;
		if (request->access == HW_BREAKPOINT_X)
			size = left = sizeof(long);
		if (plan->events.count == WATCH_REGISTERS)
			return error_usage(
				err,
				"%s%s has %" PRIu64 " bytes, and the processor watches at "
				"most %d aligned words. Name a member, or give %s+OFFSET/LENGTH.",
				request->name, request->members, length, WATCH_REGISTERS,
				request->name);

		struct planned_event *event = plan_add_event(plan, planner, PROBE_WATCHPOINT, "");

		event->address = address;
		event->length = size;
	}
	return 0;
}

static int plan_request(struct probe_plan *plan, const struct planner *planner, const char *binary,
			const struct request *request, struct error *err)
{
	struct variable_place place = { 0 };
	char *end;

	plan->watch.access = request->access;
	if (isdigit((unsigned char)request->name[0])) {
		errno = 0;
		place.address = strtoull(request->name, &end, 0);
		place.size = request->offset + DEFAULT_LENGTH -
			     (place.address + request->offset) % DEFAULT_LENGTH;
		if (*end || errno || *request->members)
			return error_usage(err, "'%s%s' is no address", request->name,
					   request->members);
	} else if (find_variable(plan, planner->resolver, binary, request, &place, err)) {
		return -1;
	}
	if (!request->length && request->offset >= place.size && place.size)
		return error_usage(err, "%s has only %" PRIu64 " bytes", request->name, place.size);
	/* A file is loaded at a page boundary, so its offsets tell the alignment. */
	return add_registers(plan, planner, request, place.address + request->offset,
			     request->length	?:
				     place.size ? place.size - request->offset :
						  1,
			     plan->watch.anchor_offset, err);
}

int plan_watchpoint(struct probe_plan *plan, const struct planner *planner,
		    const struct probe_definition *definition, struct error *err)
{
	struct request request = { 0 };
	int result;

	plan->kind = PROBE_WATCHPOINT;
	if (plan->filter)
		return error_usage(err,
				   "the kernel does not filter a watchpoint's hits. Use --filter.");
	result = parse_request(&request, definition->body, err) ?:
			 plan_request(plan, planner, definition->binary, &request, err);
	free(request.name);
	free(request.members);
	return result;
}
