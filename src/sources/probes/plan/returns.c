#include "returns.h"

static bool is_allowed(const struct resolver *resolver, const struct hazard *hazard)
{
	return resolver->allow_user_return || (hazard->is_go && resolver->allow_go_return);
}

/* @obstacle says why the function's own instructions are not probed instead. */
static int accept_kernel_probe(const struct hazard *hazard, const char *obstacle,
			       struct name_list *notes, struct error *err)
{
	if (hazard->level == HAZARD_FOUND)
		return error_set(err,
				 "%s, and the kernel's return probe would corrupt it. The return "
				 "instructions cannot be probed instead: %s. Probe the function's "
				 "last line, or take the risk with --allow user-return%s.",
				 hazard->reason, obstacle,
				 hazard->is_go ? " or --allow go-return" : "");
	if (hazard->level == HAZARD_POSSIBLE)
		vector_push(notes, xasprintf("%s. If coroutines or exceptions pass through the "
					     "function, this return probe corrupts the program.",
					     hazard->reason));
	return 0;
}

static int find_exits(const struct sites *sites, bool timed, bool follow, struct return_plan *out,
		      struct error *err)
{
	struct elf_file *file = sites->image->file;

	vector_free(&out->exits);
	memset(out, 0, sizeof(*out));
	for (size_t s = 0; s < sites->count; s++) {
		uint64_t address = sites->items[s].scope.address;
		enum goroutine_access goroutine = goroutine_access_at(file, address);

		if (timed && goroutine == GOROUTINE_HIDDEN)
			return error_set(err, "timing needs Go 1.18 or later");
		if (function_exits_find(file, address, follow && goroutine != GOROUTINE_HIDDEN,
					&out->exits, err))
			return -1;
		out->in_goroutine |= goroutine == GOROUTINE_IN_REGISTER;
		out->ends[s] = out->exits.count;
	}
	return out->exits.count ? 0 : error_set(err, "the function has none");
}

/*
 * Even in a plain program the instructions are preferred where they tell the same, since code that
 * was not examined may run. A probe that outlives the run stays the single line that perf makes.
 */
static bool kernel_probe_is_better(const struct function_exits *exits, bool timed,
				   bool with_entries)
{
	return !with_entries || exits->jumps || (exits->shared && !timed);
}

int returns_plan(struct resolver *resolver, const struct sites *sites,
		 const struct probe_definition *definition, bool with_entries,
		 struct return_plan *out, struct name_list *notes, struct error *err)
{
	struct hazard hazard = hazard_find(&resolver->hazards, &resolver->programs,
					   sites->image->path, definition->function);
	bool timed = definition->moment == PROBE_TIMED;
	struct error obstacle;

	if (is_allowed(resolver, &hazard) || (!with_entries && hazard.level != HAZARD_FOUND))
		return 0;
	if (find_exits(sites, timed, with_entries, out, &obstacle) &&
	    find_exits(sites, timed, false, out, &obstacle))
		return accept_kernel_probe(&hazard, obstacle.text, notes, err);
	out->at_instructions =
		hazard.level || !kernel_probe_is_better(&out->exits, timed, with_entries);
	if (out->at_instructions && out->exits.jumps)
		vector_push(
			notes,
			xasprintf("%s can end by jumping to other code. Such a call %s, because "
				  "%s. --allow user-return follows it, but may corrupt the "
				  "program.",
				  definition->function,
				  timed		     ? "is timed only to the jump, without ret" :
				  definition->filter ? "is not reported" :
						       "is reported at the jump, without ret",
				  hazard.reason));
	return 0;
}

static const char *function_at_offset(struct elf_file *file, uint64_t wanted)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(file, &count);
	uint64_t offset;

	for (size_t i = 0; i < count; i++)
		if (elf_file_offset_of(file, symbols[i].address, &offset) && offset == wanted)
			return symbols[i].name;
	return NULL;
}

int returns_check_line(struct resolver *resolver, const char *place, struct name_list *notes,
		       struct error *err)
{
	const char *colon = strrchr(place, ':');
	char *path = xstrndup(place, colon ? (size_t)(colon - place) : 0);
	struct error ignored;
	const struct probed_file *image = colon ? resolver_binary(resolver, path, &ignored) : NULL;

	free(path);
	/* What is wrong with the line is for the kernel to say. */
	if (!image)
		return 0;

	struct hazard hazard =
		hazard_find(&resolver->hazards, &resolver->programs, image->path,
			    function_at_offset(image->file, strtoull(colon + 1, NULL, 0)));

	if (is_allowed(resolver, &hazard))
		return 0;
	return accept_kernel_probe(&hazard, "that needs FUNC%return in place of a tracefs line",
				   notes, err);
}
