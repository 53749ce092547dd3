#include <linux/perf_event.h>
#include <string.h>
#include <sys/user.h>
#include <ttop/arch/registers.h>

enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	R8 = 16,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

static const uint8_t x86_64_by_dwarf[] = { AX, DX,  CX,	 BX,  SI,  DI,	BP,  SP, R8,
					   R9, R10, R11, R12, R13, R14, R15, IP };
static const uint8_t i386_by_dwarf[] = { AX, CX, DX, BX, SP, BP, SI, DI, IP };

void registers_from_perf(struct registers *out, uint64_t perf_abi, const uint64_t *packed)
{
	memset(out, 0, sizeof(*out));
	if (!packed || perf_abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	out->abi = perf_abi == PERF_SAMPLE_REGS_ABI_32 ? ABI_COMPAT : ABI_NATIVE;
	for (uint64_t left = PERF_REGISTER_MASK; left; left &= left - 1)
		out->value[__builtin_ctzll(left)] = *packed++;
}

void registers_from_pt_regs(struct registers *out, const uint64_t *pt_regs)
{
#ifdef __x86_64__
	const struct user_regs_struct *regs = (const void *)pt_regs;
	const uint16_t compat_code_segment = 0x23;

	*out = (struct registers){
		(uint16_t)regs->cs == compat_code_segment ? ABI_COMPAT : ABI_NATIVE,
		{ regs->rax, regs->rbx, regs->rcx,    regs->rdx, regs->rsi, regs->rdi, regs->rbp,
		  regs->rsp, regs->rip, regs->eflags, regs->cs,	 regs->ss,  0,	       0,
		  0,	     0,		regs->r8,     regs->r9,	 regs->r10, regs->r11, regs->r12,
		  regs->r13, regs->r14, regs->r15 },
	};
#else
	const uint64_t compat_mode = 0x10;

	out->abi = pt_regs[REGISTERS_MAX] & compat_mode ? ABI_COMPAT : ABI_NATIVE;
	memcpy(out->value, pt_regs, sizeof(out->value));
	/* The kernel keeps a 32-bit program's pc only in the place of a 64-bit one's. */
	out->value[register_roles(out->abi)->ip] = pt_regs[register_roles(ABI_NATIVE)->ip];
#endif
}

const struct register_roles *register_roles(enum abi abi)
{
	static const struct register_roles roles[] = {
		[ABI_NONE] = { .word_size = 8 },
		[ABI_X86_64] = { IP, SP, BP, IP, 8, ARRAY_SIZE(x86_64_by_dwarf) },
		[ABI_I386] = { IP, SP, BP, IP, 4, ARRAY_SIZE(i386_by_dwarf) },
		[ABI_ARM64] = { 32, 31, 29, 30, 8, 33 },
		[ABI_ARM32] = { 15, 13, 11, 14, 4, 16 },
	};

	return &roles[abi];
}

int register_from_dwarf(enum abi abi, uint64_t number)
{
	if (number >= register_roles(abi)->dwarf_count)
		return -1;
	if (abi == ABI_X86_64)
		return x86_64_by_dwarf[number];
	return abi == ABI_I386 ? i386_by_dwarf[number] : (int)number;
}

uint64_t registers_ip(const struct registers *registers)
{
	return registers->value[register_roles(registers->abi)->ip];
}

uint64_t registers_sp(const struct registers *registers)
{
	return registers->value[register_roles(registers->abi)->sp];
}
