#include <ttop/arch/syscall_numbers.h>

#define NUMBERS 1024

static const struct numbered_call {
	const char *name;
	int16_t native, compat; /* -1 where the ABI lacks the call */
} calls[] = {
#ifdef __x86_64__
#define SYSCALL(name, x86_64, i386, arm64) { #name, x86_64, i386 },
#else
#define SYSCALL(name, x86_64, i386, arm64) { #name, arm64, -1 },
#endif
#include "syscall_numbers.def"
};

static const char *native_names[NUMBERS], *compat_names[NUMBERS];

static __attribute__((constructor)) void index_names(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (calls[i].native >= 0)
			native_names[calls[i].native] = calls[i].name;
		if (calls[i].compat >= 0)
			compat_names[calls[i].compat] = calls[i].name;
	}
}

const char *syscall_native_name(size_t number)
{
	return number < NUMBERS ? native_names[number] : NULL;
}

const char *syscall_compat_name(size_t number)
{
	return number < NUMBERS ? compat_names[number] : NULL;
}
