/*
 * Generates functions with frame pointers, 0x40 bytes apart, and prints their address. Each number
 * on standard input calls that function, which fails to open /absent/jit.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SPACING 0x40
#define SIZE 4096

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
/* stp x29,x30,[sp,-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],16; ret */
static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

static volatile int result;

static void called_back(void)
{
	result = open("/absent/jit", O_RDONLY);
}

int main(void)
{
	char *memory = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), line[16];

	for (size_t at = 0; at < SIZE; at += SPACING)
		memcpy(memory + at, code, sizeof(code));
	mprotect(memory, SIZE, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(memory, memory + SIZE);
	printf("%p\n", (void *)memory);
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin))
		((void (*)(void (*)(void)))(memory + strtol(line, NULL, 10) * SPACING))(
			called_back);
	return 0;
}
