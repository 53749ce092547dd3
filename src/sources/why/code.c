#include "code.h"

#include <fnmatch.h>
#include <stdio.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/sources/why.h>

#define MAX_NAME 512
/* How far into a function the tracer's call can lie. */
#define MAX_ENTRY_OFFSET 64

struct kernel_code {
	struct kallsyms *symbols;
	struct kernel_types *types; /* NULL without BTF */
	struct map modules;	    /* their types, by the hash of the name */
	struct map by_address, by_symbol;
	struct kernel_function nameless;
};

static const struct {
	const char *glob;
	enum code_trait trait;
} traits_by_name[] = {
	{ "__x64_sys_*", CODE_SYSCALL },
	{ "__ia32_*sys_*", CODE_SYSCALL },
	{ "__x32_*sys_*", CODE_SYSCALL },
	{ "__arm64_*sys_*", CODE_SYSCALL },
	{ "__do_sys_*", CODE_SYSCALL },
	{ "do_exit", CODE_THREAD_END },
	{ "arch_rethook_trampoline", CODE_TRAMPOLINE },
	{ "*kretprobe_trampoline", CODE_TRAMPOLINE },
	{ "return_to_handler", CODE_TRAMPOLINE },
	{ "__traceiter_*", CODE_MACHINERY },
	{ "perf_trace_*", CODE_MACHINERY },
	{ "__bpf_*", CODE_MACHINERY },
	{ "irq_e*", CODE_MACHINERY },
	{ "*irqentry_*", CODE_MACHINERY },
	{ "schedule", CODE_MACHINERY },
	{ "__cond_resched", CODE_MACHINERY },
	{ "preempt_schedule*", CODE_MACHINERY },
};

static unsigned int kernel_code_traits(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(traits_by_name); i++)
		if (!fnmatch(traits_by_name[i].glob, name, 0))
			return traits_by_name[i].trait;
	return 0;
}

struct kernel_code *kernel_code_load(struct error *err)
{
	struct kernel_code *code = xnew(struct kernel_code);
	struct error ignored; /* why_check_returns() tells of it */

	code->nameless = (struct kernel_function){ WHY_GAP, .result = RESULT_UNTYPED };
	code->symbols = kallsyms_load();
	if (code->symbols->hidden || !code->symbols->count) {
		kallsyms_explain(code->symbols, "cannot name kernel functions", err);
		kernel_code_free(code);
		return NULL;
	}
	code->types = kernel_types_load(&ignored);
	return code;
}

static void free_types(void *types)
{
	kernel_types_free(types);
}

void kernel_code_free(struct kernel_code *code)
{
	if (!code)
		return;
	map_free(&code->by_address, NULL);
	map_free(&code->by_symbol, free);
	map_free(&code->modules, free_types);
	kernel_types_free(code->types);
	kallsyms_free(code->symbols);
	free(code);
}

const struct kallsyms *kernel_code_symbols(const struct kernel_code *code)
{
	return code->symbols;
}

static const struct kernel_types *types_of(struct kernel_code *code, const char *module)
{
	if (!module || !code->types)
		return code->types;

	struct kernel_types *types = map_get(&code->modules, hash_text(module));
	struct error ignored;

	if (!types && (types = kernel_types_load_module(code->types, module, &ignored)))
		map_put(&code->modules, hash_text(module), types);
	return types;
}

static enum code_result result_of(struct ktype type)
{
	if ((type.kind != KTYPE_INTEGER && type.kind != KTYPE_POINTER) || type.size < sizeof(int))
		return RESULT_NO_ERRNO;
	return type.size == sizeof(int) ? RESULT_32_BITS : RESULT_64_BITS;
}

static bool is_errno(const struct kernel_types *types, const struct ktype_member *parameter)
{
	static const char *const names[] = { "err", "error", "ret", "retval", "rc", "res" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(parameter->name, names[i]))
			return ktype_describe(types, parameter->type).kind == KTYPE_INTEGER;
	return false;
}

bool kernel_code_may_fail(const struct kernel_code *code, const char *name)
{
	ktype_id returns;

	return !code->types || !kernel_types_find_function(code->types, name, &returns, NULL) ||
	       result_of(ktype_describe(code->types, returns)) != RESULT_NO_ERRNO;
}

void kernel_code_examine(struct kernel_code *code, struct kernel_function *function)
{
	if (function->result != RESULT_UNEXAMINED)
		return;

	const struct kernel_types *types = types_of(code, function->module);
	struct ktype_members parameters = { 0 };
	char original[MAX_NAME];
	ktype_id returns;

	/* A clone such as getname_flags.part.0 has the type of its original. */
	snprintf(original, sizeof(original), "%.*s", (int)strcspn(function->name, "."),
		 function->name);
	if (types && kernel_types_find_function(types, original, &returns, &parameters))
		function->result = result_of(ktype_describe(types, returns));
	else
		function->result = RESULT_UNTYPED;
	vector_for_each(parameter, &parameters)
		function->takes_errno |= is_errno(types, parameter);
	vector_free(&parameters);
}

static const struct kernel_symbol *warm_part(const struct kernel_code *code,
					     const struct kernel_symbol *symbol)
{
	const char *cold = strstr(symbol->name, ".cold");
	char name[MAX_NAME];

	if (!cold)
		return symbol;
	snprintf(name, sizeof(name), "%.*s", (int)(cold - symbol->name), symbol->name);

	const struct kernel_symbol *warm = kallsyms_find(code->symbols, name, NULL);

	return warm ? warm : symbol;
}

struct kernel_function *kernel_code_at(struct kernel_code *code, uint64_t address)
{
	struct kernel_function *function = map_get(&code->by_address, address);
	const struct kernel_symbol *symbol = function ? NULL : kallsyms_at(code->symbols, address);

	if (!symbol)
		return function;
	symbol = warm_part(code, symbol);
	function = map_get(&code->by_symbol, symbol->address);
	if (!function) {
		function = xnew(struct kernel_function);
		function->name = symbol->name;
		function->module = symbol->module;
		function->address = symbol->address;
		function->traits = kernel_code_traits(symbol->name);
		map_put(&code->by_symbol, symbol->address, function);
	}
	map_put(&code->by_address, address, function);
	return function;
}

struct kernel_function *kernel_code_entered(struct kernel_code *code, uint64_t address)
{
	struct kernel_function *function = kernel_code_at(code, address);

	/* In a module that was loaded later, the nearest symbol is another function's. */
	return function && address - function->address < MAX_ENTRY_OFFSET ? function :
									    &code->nameless;
}
