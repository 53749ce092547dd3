#include <ttop/arch/register_names.h>

static const struct register_name x86_64_names[] = {
	{ "rip", 8, REGISTER_IP },
	{ "rsp", 7, REGISTER_SP },
	{ "rflags", 9, REGISTER_FLAGS },
	{ "rax", 0 },
	{ "rbx", 1 },
	{ "rcx", 2 },
	{ "rdx", 3 },
	{ "rsi", 4 },
	{ "rdi", 5 },
	{ "rbp", 6 },
	{ "r8", 16 },
	{ "r9", 17 },
	{ "r10", 18 },
	{ "r11", 19 },
	{ "r12", 20 },
	{ "r13", 21 },
	{ "r14", 22 },
	{ "r15", 23 },
	{ "cs", 10, REGISTER_SEGMENT },
	{ "ss", 11, REGISTER_SEGMENT },
};

static const struct register_name i386_names[] = {
	{ "eip", 8, REGISTER_IP },
	{ "esp", 7, REGISTER_SP },
	{ "eflags", 9, REGISTER_FLAGS },
	{ "eax", 0 },
	{ "ebx", 1 },
	{ "ecx", 2 },
	{ "edx", 3 },
	{ "esi", 4 },
	{ "edi", 5 },
	{ "ebp", 6 },
	{ "cs", 10, REGISTER_SEGMENT },
	{ "ss", 11, REGISTER_SEGMENT },
};

/* perf does not sample PSTATE. */
/* clang-format off */
static const struct register_name arm64_names[] = {
	{ "pc", 32, REGISTER_IP }, { "sp", 31, REGISTER_SP }, { "lr", 30 },
	{ "x0", 0 }, { "x1", 1 }, { "x2", 2 }, { "x3", 3 }, { "x4", 4 }, { "x5", 5 },
	{ "x6", 6 }, { "x7", 7 }, { "x8", 8 }, { "x9", 9 }, { "x10", 10 }, { "x11", 11 },
	{ "x12", 12 }, { "x13", 13 }, { "x14", 14 }, { "x15", 15 }, { "x16", 16 }, { "x17", 17 },
	{ "x18", 18 }, { "x19", 19 }, { "x20", 20 }, { "x21", 21 }, { "x22", 22 }, { "x23", 23 },
	{ "x24", 24 }, { "x25", 25 }, { "x26", 26 }, { "x27", 27 }, { "x28", 28 }, { "x29", 29 },
};
/* clang-format on */

static const char *const flag_names[] = {
	[0] = "CF",  [2] = "PF",  [4] = "AF",  [6] = "ZF",  [7] = "SF",	 [8] = "TF",  [9] = "IF",
	[10] = "DF", [11] = "OF", [14] = "NT", [16] = "RF", [17] = "VM", [18] = "AC", [21] = "ID",
};

const struct register_name *register_names(enum abi abi, size_t *count)
{
	switch (abi) {
	case ABI_X86_64:
		*count = ARRAY_SIZE(x86_64_names);
		return x86_64_names;
	case ABI_I386:
		*count = ARRAY_SIZE(i386_names);
		return i386_names;
	case ABI_ARM64:
		*count = ARRAY_SIZE(arm64_names);
		return arm64_names;
	default:
		*count = 0;
		return NULL;
	}
}

const struct register_name *register_find(enum abi abi, const char *name)
{
	size_t count;
	const struct register_name *names = register_names(abi, &count);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(names[i].name, name))
			return &names[i];
	return NULL;
}

size_t abi_word_size(enum abi abi)
{
	return abi == ABI_I386 || abi == ABI_ARM32 ? 4 : 8;
}

void register_format_flags(struct buffer *out, uint64_t flags)
{
	size_t start = out->length;

	for (size_t bit = 0; bit < ARRAY_SIZE(flag_names); bit++) {
		if (!flag_names[bit] || !(flags >> bit & 1))
			continue;
		if (out->length > start)
			buffer_add_char(out, ' ');
		buffer_add_text(out, flag_names[bit]);
	}
}

uint64_t registers_kept_by_calls(enum abi abi)
{
	/* By DWARF's numbers: rbx, rbp, r12 to r15; ebx, ebp, esi, edi; x19 to x29; r4 to r11. */
	static const uint32_t kept[] = { [ABI_X86_64] = 0xf048,
					 [ABI_I386] = 0xe8,
					 [ABI_ARM64] = 0x3ff80000,
					 [ABI_ARM32] = 0xff0 };
	uint64_t bits = 0;

	for (uint32_t left = kept[abi]; left; left &= left - 1)
		bits |= UINT64_C(1) << register_from_dwarf(abi, (uint64_t)__builtin_ctz(left));
	return bits;
}
