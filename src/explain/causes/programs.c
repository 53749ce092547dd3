/* Programs that exist and still cannot be executed. */
#include <elf.h>
#include <errno.h>
#include <sys/types.h>
#include <ttop/base/text.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

#define START_BYTES (4 * KIB)
/* A script's interpreter can be a script, or a program that needs a loader. */
#define MAX_DEPTH 4

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#define OWN_32_BIT_MACHINE EM_386
#else
#define OWN_MACHINE EM_AARCH64
#define OWN_32_BIT_MACHINE EM_ARM
#endif

struct file_start {
	union {
		char bytes[START_BYTES + 1]; /* zeros follow what was read */
		Elf32_Ehdr elf32;
		Elf64_Ehdr elf64;
	};
	size_t length;
};

static bool read_start(struct file_start *start, int found)
{
	int fd = target_file_reopen(found);

	memset(start, 0, sizeof(*start));

	ssize_t length = fd < 0 ? -1 : read(fd, start->bytes, START_BYTES);

	file_close(&fd);
	start->length = MAX(length, 0);
	return length >= 0;
}

static bool is_elf(const struct file_start *start)
{
	return !memcmp(start->bytes, ELFMAG, SELFMAG);
}

static const char *elf_interpreter(const struct file_start *start)
{
	bool is_wide = start->bytes[EI_CLASS] == ELFCLASS64;
	size_t size = is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	size_t at = is_wide ? start->elf64.e_phoff : start->elf32.e_phoff;

	for (size_t left = is_wide ? start->elf64.e_phnum : start->elf32.e_phnum;
	     left && at <= START_BYTES - size; left--, at += size) {
		union {
			Elf32_Phdr narrow;
			Elf64_Phdr wide;
		} segment;

		memcpy(&segment, start->bytes + at, size);

		size_t offset = is_wide ? segment.wide.p_offset : segment.narrow.p_offset;

		if (segment.narrow.p_type == PT_INTERP && offset < start->length)
			return start->bytes + offset;
	}
	return NULL;
}

/* The program that a script or an executable names to run it; the caller frees it. */
static char *interpreter_of(const struct file_start *start)
{
	const char *name = start->bytes + 2 + strspn(start->bytes + 2, " \t");

	if (starts_with(start->bytes, "#!"))
		return xstrndup(name, strcspn(name, " \t\n"));
	name = is_elf(start) ? elf_interpreter(start) : NULL;
	return name ? xstrdup(name) : NULL;
}

static void say_machine(struct inquiry *inquiry, unsigned int machine)
{
	static const char *const names[] = {
		[EM_386] = "i386",	[EM_MIPS] = "MIPS",	[EM_PPC] = "PowerPC",
		[EM_PPC64] = "ppc64",	[EM_S390] = "s390",	[EM_ARM] = "32-bit ARM",
		[EM_X86_64] = "x86-64", [EM_AARCH64] = "arm64", [EM_RISCV] = "RISC-V",
	};

	if (machine < ARRAY_SIZE(names) && names[machine])
		say(inquiry, "%s", names[machine]);
	else
		say(inquiry, "ELF machine %u", machine);
}

static bool say_format(struct inquiry *inquiry, const struct file_start *start)
{
	bool swapped = start->bytes[EI_DATA] == ELFDATA2MSB;
	uint16_t machine = start->elf32.e_machine, type = start->elf32.e_type;

	if (!start->length)
		return say(inquiry, "is empty");
	if (starts_with(start->bytes, "\xef\xbb\xbf#!"))
		return say(inquiry, "has a byte order mark before its #! line");
	if (!is_elf(start))
		return !starts_with(start->bytes, "#!") &&
		       say(inquiry, "is no ELF program and has no #! line");
	machine = swapped ? __builtin_bswap16(machine) : machine;
	if (machine != OWN_MACHINE) {
		say(inquiry, "is built for ");
		say_machine(inquiry, machine);
		if (machine == OWN_32_BIT_MACHINE)
			return say(inquiry, ", and the kernel did not take it");
		say(inquiry, ", and this machine is ");
		say_machine(inquiry, OWN_MACHINE);
		return true;
	}
	if (start->bytes[EI_CLASS] == ELFCLASS32)
		return say(inquiry, "is a 32-bit ELF file for a 64-bit machine");
	return type != ET_EXEC && type != ET_DYN &&
	       say(inquiry, "is %s, not a program",
		   type == ET_REL  ? "an object file" :
		   type == ET_CORE ? "a core dump" :
				     "ELF data");
}

static bool say_missing_interpreter(struct inquiry *inquiry, const struct file_start *start,
				    const char *name)
{
	say(inquiry, "exists, but its interpreter %s does not", name);
	if (name[strlen(name) - 1] == '\r')
		say(inquiry, ": the #! line ends in a carriage return");
	else if (is_elf(start) && start->bytes[EI_CLASS] == ELFCLASS32)
		say(inquiry, ": it is a 32-bit program");
	return true;
}

/* Completes a sentence whose subject is the file at which @program ended. */
static bool say_fault(struct inquiry *inquiry, const struct path_walk *program, int depth)
{
	struct file_start start;
	struct path_walk walk;
	bool found = false, has_acl;

	if (depth == MAX_DEPTH || !read_start(&start, program->fd))
		return false;
	if ((inquiry->error == ENOEXEC || inquiry->error == ELIBBAD) && say_format(inquiry, &start))
		return true;

	char *name = interpreter_of(&start);

	if (!walk_absolute(inquiry, name ?: "", &walk)) {
		found = false;
	} else if (walk.end == WALK_MISSING && inquiry->error == ENOENT) {
		found = name && say_missing_interpreter(inquiry, &start, name);
	} else if (walk.end == WALK_FOUND && inquiry->error == EACCES &&
		   !access_is_allowed(walk.fd, walk.credentials, X_OK, &has_acl)) {
		say(inquiry,
		    "needs an interpreter that uid %u may not execute: ", walk.credentials->fsuid);
		found = say_mode(inquiry, walk.path.data, walk.path.length, walk.fd);
	} else if (walk.end == WALK_FOUND && (!is_elf(&start) || inquiry->error == ELIBBAD)) {
		say(inquiry, "needs the interpreter %s, which ", name);
		found = say_fault(inquiry, &walk, depth + 1);
	}
	path_walk_free(&walk);
	free(name);
	return found;
}

bool program_cannot_load(struct inquiry *inquiry)
{
	struct path_walk walk;
	bool found = walk_call_file(inquiry, &walk) && say(inquiry, "%s ", walk.path.data) &&
		     say_fault(inquiry, &walk, 0);

	path_walk_free(&walk);
	return found;
}
