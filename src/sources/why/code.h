/* Kernel functions' roles and result types. In capture, unless said otherwise. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/vector.h>

enum code_trait {
	CODE_SYSCALL = 1 << 0,	  /* where a system call's own work begins */
	CODE_MACHINERY = 1 << 1,  /* tracing, scheduling or interrupts */
	CODE_TRAMPOLINE = 1 << 2, /* stands for the return address of a traced function */
	CODE_THREAD_END = 1 << 3,
};

/* What a function's result can hold. */
enum code_result {
	RESULT_UNEXAMINED,
	RESULT_NO_ERRNO,
	RESULT_32_BITS,
	RESULT_64_BITS,
	RESULT_UNTYPED, /* BTF does not describe it, so its result may be a register's leftovers */
};

struct kernel_function {
	const char *name, *module;
	uint64_t address;
	unsigned int traits;
	enum code_result result;
	bool takes_errno; /* it has a parameter such as "err", which it may only hand back */
	uint64_t listed;  /* marks it as visited during a walk over a call */
};

struct kallsyms;
struct kernel_code;

/* On the control thread. NULL sets @err. */
struct kernel_code *kernel_code_load(struct error *err);
void kernel_code_free(struct kernel_code *code);
const struct kallsyms *kernel_code_symbols(const struct kernel_code *code);

/* NULL outside the kernel's symbols. The cold part of a function counts as that function. */
struct kernel_function *kernel_code_at(struct kernel_code *code, uint64_t address);
/* For ftrace's address of a function. Never NULL: one without a symbol is named WHY_GAP. */
struct kernel_function *kernel_code_entered(struct kernel_code *code, uint64_t address);
/* For a function of the kernel proper, on any thread. True if its type is unknown. */
bool kernel_code_may_fail(const struct kernel_code *code, const char *name);
/* Sets its result and takes_errno. The first function of a module reads that module's BTF. */
void kernel_code_examine(struct kernel_code *code, struct kernel_function *function);
