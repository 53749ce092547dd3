/* Kernel functions' roles and result types. In capture, unless said otherwise. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/vector.h>

enum code_trait {
	CODE_SYSCALL = 1 << 0,	    /* where a system call's own work begins */
	CODE_BARE_SYSCALL = 1 << 1, /* the same, unless a wrapper has just called it */
	CODE_DISPATCHER = 1 << 2,   /* calls those */
	CODE_BEFORE_CALL = 1 << 3,  /* runs on the way in, and can refuse the call */
	CODE_AFTER_CALL = 1 << 4,   /* runs on the way out */
	CODE_MACHINERY = 1 << 5,    /* tracing, scheduling or interrupts, by its name */
	CODE_TRAMPOLINE = 1 << 6,   /* stands for the return address of a watched function */
	CODE_THREAD_END = 1 << 7,
};

/* What a function's result can hold. */
enum code_result {
	RESULT_UNEXAMINED, /* in a module whose types have not been read */
	RESULT_NO_ERRNO,
	RESULT_32_BITS, /* also when its type is unknown */
	RESULT_64_BITS,
};

struct kernel_function {
	const char *name, *module;
	uint64_t traced_at; /* ftrace's address for it, once it has been seen to run */
	unsigned int traits;
	enum code_result result;
	bool wanted;	     /* a failing call ran through it */
	uint64_t watched_ns; /* since when its returns are seen; 0 if they are not */
	uint64_t listed;     /* marks it as visited during a walk over a call */
};

struct function_list {
	VECTOR_FIELDS(struct kernel_function *);
};

struct kernel_code;

/* On the control thread. NULL sets @err. */
struct kernel_code *kernel_code_load(struct error *err);
void kernel_code_free(struct kernel_code *code);
/* On the control thread, outside capture: the result of a function that is RESULT_UNEXAMINED. */
enum code_result kernel_code_examine(struct kernel_code *code,
				     const struct kernel_function *function);

/* NULL outside the kernel's symbols. The cold part of a function counts as that function. */
struct kernel_function *kernel_code_at(struct kernel_code *code, uint64_t address);
