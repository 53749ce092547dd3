/* User registers, numbered as perf numbers them (asm/perf_regs.h). */
#pragma once

#include <ttop/base/macros.h>

#define REGISTERS_MAX 33

/* Recordings store these numbers: add only at the end. */
enum abi {
	ABI_NONE, /* a kernel thread has no user registers */
	ABI_X86_64,
	ABI_I386,
	ABI_ARM64,
	ABI_ARM32,
};

#ifdef __x86_64__
#define ABI_NATIVE ABI_X86_64
#define ABI_COMPAT ABI_I386
#define PERF_REGISTER_MASK UINT64_C(0xff0fff)
#else
#define ABI_NATIVE ABI_ARM64
#define ABI_COMPAT ABI_ARM32
#define PERF_REGISTER_MASK ((UINT64_C(1) << 33) - 1)
#endif

struct registers {
	enum abi abi;
	uint64_t value[REGISTERS_MAX];
};

/* Unpacks a sample's registers, taken with PERF_REGISTER_MASK. @packed may be NULL. */
void registers_from_perf(struct registers *out, uint64_t perf_abi, const uint64_t *packed);
/* The same for the user registers at the start of the kernel's struct pt_regs. */
void registers_from_pt_regs(struct registers *out, const uint64_t *pt_regs);
uint64_t registers_ip(const struct registers *registers);
uint64_t registers_sp(const struct registers *registers);

/* The registers that unwinding is about, as indices of value[]. */
struct register_roles {
	uint8_t ip, sp, frame_pointer;
	uint8_t return_address; /* the link register, or @ip if calls push the return address */
	uint8_t word_size;
	uint8_t dwarf_count;
};

const struct register_roles *register_roles(enum abi abi);
/* The index of the register that DWARF calls @number, or -1. */
int register_from_dwarf(enum abi abi, uint64_t number);
