/* Page faults at known places. It prints each place as a "name address" line. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define KEPT __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

char zeroed_table[64 * PAGE] __attribute__((aligned(4096)));
char filled_table[4 * PAGE] __attribute__((aligned(4096))) = { 1 };
static sigjmp_buf recovery;

static char *tell(const char *name, void *address)
{
	printf("%s %#lx\n", name, (unsigned long)address);
	fflush(stdout);
	return address;
}

static char *map_pages(size_t count, int protection)
{
	char *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		exit(3);
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

/* Writes to base + offset, with a mark and the address of a variable in other registers. */
KEPT void poke(char *base, size_t offset)
{
#if defined(__x86_64__)
	register uintptr_t mark __asm__("r12") = 0x1122334455667788;
	register char *variable __asm__("r13") = filled_table + 8;

	__asm__ volatile("movb $1, (%0,%1)" : : "D"(base), "S"(offset), "r"(mark), "r"(variable));
#elif defined(__i386__)
	__asm__ volatile("movb $1, (%0,%1)" : : "D"(base), "S"(offset), "c"(0x11223344));
#else
	register char *first __asm__("x0") = base;
	register size_t second __asm__("x1") = offset;
	register uintptr_t mark __asm__("x12") = 0x1122334455667788;
	register char *variable __asm__("x13") = filled_table + 8;

	__asm__ volatile("strb wzr, [%0, %1]"
			 :
			 : "r"(first), "r"(second), "r"(mark), "r"(variable));
#endif
}

KEPT void poke_pages(char *base, size_t count)
{
	volatile uintptr_t canary = 0x5eed5eed;

	for (size_t i = 0; i < count; i++)
		poke(base, i * PAGE);
	(void)canary;
}

KEPT void touch_pages(size_t count)
{
	poke_pages(tell("base", map_pages(count, PROT_READ | PROT_WRITE)), count);
	NO_TAIL_CALL();
}

KEPT void touch_stack(void)
{
	char below[64 * PAGE];

	poke(below, 2 * PAGE);
	tell("stack", below + 2 * PAGE);
}

static void touch_places(void)
{
	char *heap = malloc(24 * PAGE), *moved = map_pages(1, PROT_READ | PROT_WRITE);

	poke(tell("bss", zeroed_table + 40 * PAGE + 5), 0);
	poke(tell("data", filled_table + 2 * PAGE + 7), 0);
	poke(tell("heap", heap + 20 * PAGE), 0);
	touch_stack();
	poke(tell("anon", moved), 0);
}

/* The kernel does not report where mremap moved to. */
static void touch_moved(void)
{
	char *pages = map_pages(1, PROT_READ | PROT_WRITE);

	pages = mremap(pages, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)0x30000000);
	poke(tell("moved", pages), 0);
}

static char *map_file(const char *path, size_t written, size_t mapped)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	char *pages;

	if (write(fd, filled_table, written * PAGE) < 0 || fsync(fd))
		exit(3);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	pages = mmap(NULL, mapped * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	madvise(pages, mapped * PAGE, MADV_RANDOM);
	return pages;
}

KEPT void peek(const volatile char *address)
{
	(void)*address;
}

static void read_evicted(const char *path)
{
	char *pages = tell("base", map_file(path, 4, 4));
	unsigned char resident = 0;

	mincore(pages, PAGE, &resident);
	tell("resident", (void *)(uintptr_t)(resident & 1));
	for (size_t i = 0; i < 4; i++)
		peek(pages + i * PAGE);
}

KEPT void fault_in_kernel(void)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], "ab", 2) != 2 ||
	    read(ends[0], tell("base", map_pages(1, PROT_READ | PROT_WRITE)), 1) != 1 ||
	    read(ends[0], tell("bad", (void *)0x1000), 1) != -1)
		exit(3);
}

KEPT int recurse(int depth)
{
	volatile char locals[2000];

	locals[0] = (char)depth;
	return depth < 0 ? 0 : recurse(depth + 1) + locals[0];
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

KEPT void crash(const char *how, const char *path)
{
	char *page = map_pages(1, PROT_READ);

	if (!strcmp(how, "null")) {
		poke(NULL, 16);
	} else if (!strcmp(how, "readonly")) {
		poke(tell("base", page), 0);
	} else if (!strcmp(how, "freed")) {
		munmap(tell("base", page), PAGE);
		poke(page, 0);
	} else if (!strcmp(how, "execute")) {
		((void (*)(void))tell("base", page))();
	} else if (!strcmp(how, "kernel-address")) {
		poke(tell("base", (void *)-(16 * PAGE)), 0);
	} else if (!strcmp(how, "wild")) {
		poke((char *)(uintptr_t)0xdeadbeefdeadbeefu, 0);
	} else if (!strcmp(how, "truncated")) {
		peek(tell("base", map_file(path, 1, 2) + PAGE));
	} else if (!strcmp(how, "overflow")) {
		setrlimit(RLIMIT_STACK, &(struct rlimit){ 128 * PAGE, 128 * PAGE });
		recurse(0);
	}
	NO_TAIL_CALL();
}

static void wait_for_input(void)
{
	tell("waiting", NULL);
	getchar();
}

/* Each argument is a step. */
int main(int argc, char **argv)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	for (char **step = argv + 1; *step; step++) {
		const char *value = strchr(*step, '=') ? strchr(*step, '=') + 1 : "";

		if (!strncmp(*step, "pages=", 6))
			touch_pages(strtoul(value, NULL, 10));
		else if (!strcmp(*step, "places"))
			touch_places();
		else if (!strcmp(*step, "moved"))
			touch_moved();
		else if (!strcmp(*step, "evicted"))
			read_evicted("evicted.data");
		else if (!strcmp(*step, "kernel"))
			fault_in_kernel();
		else if (!strcmp(*step, "wait"))
			wait_for_input();
		else if (!strcmp(*step, "recover"))
			signal(SIGSEGV, recover);
		else if (!strcmp(*step, "raise-again"))
			signal(SIGSEGV, raise_again);
		else if (!strcmp(*step, "kill"))
			kill(getpid(), SIGSEGV);
		else if (strncmp(*step, "crash=", 6))
			return 2;
		else if (!sigsetjmp(recovery, 1))
			crash(value, "truncated.data");
	}
	return 0;
}
