#include "code.h"

#include <fnmatch.h>
#include <stdio.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>

#define MAX_NAME 512

struct kernel_code {
	struct kallsyms *symbols;
	struct kernel_types *types; /* NULL without BTF */
	struct map modules;	    /* their types, by the hash of the name */
	struct map by_address, by_symbol;
};

static const struct {
	const char *glob;
	enum code_trait trait;
} traits_by_name[] = {
	{ "__x64_sys_*", CODE_SYSCALL },
	{ "__ia32_*sys_*", CODE_SYSCALL },
	{ "__x32_*sys_*", CODE_SYSCALL },
	{ "__arm64_*sys_*", CODE_SYSCALL },
	{ "__do_sys_*", CODE_BARE_SYSCALL },
	{ "do_syscall_*", CODE_DISPATCHER },
	{ "*do_fast_syscall_32", CODE_DISPATCHER },
	{ "do_int80_*", CODE_DISPATCHER },
	{ "*_sys_call", CODE_DISPATCHER },
	{ "invoke_syscall*", CODE_DISPATCHER },
	{ "syscall_trace_enter*", CODE_BEFORE_CALL },
	{ "__secure_computing", CODE_BEFORE_CALL },
	{ "syscall_exit_*", CODE_AFTER_CALL },
	{ "syscall_trace_exit*", CODE_AFTER_CALL },
	{ "*trace*_sys_exit", CODE_AFTER_CALL },
	{ "do_exit", CODE_THREAD_END },
	{ "arch_rethook_trampoline", CODE_TRAMPOLINE },
	{ "*kretprobe_trampoline", CODE_TRAMPOLINE },
	{ "return_to_handler", CODE_TRAMPOLINE },
	{ "*bpf*", CODE_MACHINERY },
	{ "*perf_*", CODE_MACHINERY },
	{ "*trace*", CODE_MACHINERY },
	{ "*probe*", CODE_MACHINERY },
	{ "*rethook*", CODE_MACHINERY },
	{ "*unwind*", CODE_MACHINERY },
	{ "*irq*", CODE_MACHINERY },
	{ "*sysvec*", CODE_MACHINERY },
	{ "*_interrupt", CODE_MACHINERY },
	{ "__schedule", CODE_MACHINERY },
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
	struct error ignored; /* without types, every function is taken to return an errno */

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

static enum code_result result_of(const struct kernel_types *types, const char *name)
{
	char original[MAX_NAME];
	ktype_id returns;

	/* A clone such as getname_flags.part.0 has the type of its original. */
	snprintf(original, sizeof(original), "%.*s", (int)strcspn(name, "."), name);
	if (!types || !kernel_types_find_function(types, original, &returns, NULL))
		return RESULT_32_BITS;

	struct ktype type = ktype_describe(types, returns);

	if ((type.kind != KTYPE_INTEGER && type.kind != KTYPE_POINTER) || type.size < sizeof(int))
		return RESULT_NO_ERRNO;
	return type.size == sizeof(int) ? RESULT_32_BITS : RESULT_64_BITS;
}

enum code_result kernel_code_examine(struct kernel_code *code,
				     const struct kernel_function *function)
{
	uint64_t key = hash_text(function->module);
	struct kernel_types *types = map_get(&code->modules, key);
	struct error ignored;

	if (!types && code->types) {
		types = kernel_types_load_module(code->types, function->module, &ignored);
		if (types)
			map_put(&code->modules, key, types);
	}
	return result_of(types, function->name);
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
		function->traits = kernel_code_traits(symbol->name);
		if (!symbol->module)
			function->result = result_of(code->types, symbol->name);
		map_put(&code->by_symbol, symbol->address, function);
	}
	map_put(&code->by_address, address, function);
	return function;
}
