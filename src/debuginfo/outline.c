/* ttop itself reads a file's headers, which have fixed sizes, and so does without libelf. */
#include "outline.h"
#include <elf.h>
#include <sys/stat.h>
#include <ttop/base/buffer.h>
#include <ttop/base/file.h>
#include <unistd.h>

#define SEGMENTS_MAX 256
#define SECTIONS_MAX 8192
#define NOTES_MAX 1024

size_t image_read_at(const struct image *image, uint64_t offset, void *out, size_t size)
{
	ssize_t got = pread(image->fd, out, size, (off_t)offset);

	return got < 0 ? 0 : got;
}

static bool is_wide(const Elf64_Ehdr *header)
{
	return header->e_ident[EI_CLASS] == ELFCLASS64;
}

/* A 32-bit header is widened. False unless it is that of a modest program, library or the like. */
static bool read_header(const struct image *image, Elf64_Ehdr *header)
{
	const unsigned char *ident = header->e_ident;
	Elf32_Ehdr narrow;

	if (image_read_at(image, 0, header, sizeof(*header)) != sizeof(*header) ||
	    memcmp(ident, ELFMAG, SELFMAG) || ident[EI_DATA] != ELFDATA2LSB ||
	    (!is_wide(header) && ident[EI_CLASS] != ELFCLASS32) || header->e_type == ET_CORE)
		return false;
	if (!is_wide(header)) {
		memcpy(&narrow, header, sizeof(narrow));
		header->e_entry = narrow.e_entry;
		header->e_phoff = narrow.e_phoff;
		header->e_shoff = narrow.e_shoff;
		header->e_phnum = narrow.e_phnum;
		header->e_shnum = narrow.e_shnum;
	}
	return header->e_phnum <= SEGMENTS_MAX && header->e_shnum <= SECTIONS_MAX &&
	       (header->e_shnum || !header->e_shoff);
}

bool image_is_modest(const struct image *image)
{
	Elf64_Ehdr header;

	return read_header(image, &header);
}

void build_id_from_notes(struct build_id *id, const void *notes, size_t size)
{
	Elf64_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		const char *name = (const char *)notes + at + sizeof(note);

		memcpy(&note, name - sizeof(note), sizeof(note));
		at += sizeof(note) + ROUND_UP((uint64_t)note.n_namesz, 4) +
		      ROUND_UP((uint64_t)note.n_descsz, 4);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(name, "GNU", 4) && note.n_descsz <= sizeof(id->bytes)) {
			id->length = (uint8_t)note.n_descsz;
			memcpy(id->bytes, name + 4, id->length);
			return;
		}
	}
}

static void read_notes(struct image *image, uint64_t offset, uint64_t size)
{
	char notes[NOTES_MAX];

	if (!image->build_id.length)
		build_id_from_notes(&image->build_id, notes,
				    image_read_at(image, offset, notes, MIN(size, sizeof(notes))));
}

static enum abi abi_of(const Elf64_Ehdr *header)
{
	switch (header->e_machine) {
	case EM_X86_64:
		return ABI_X86_64;
	case EM_386:
		return ABI_I386;
	case EM_AARCH64:
		return ABI_ARM64;
	case EM_ARM:
		return ABI_ARM32;
	default:
		return ABI_NONE;
	}
}

/* The caller frees it. What the file lacks of it is zero. */
static void *read_table(const struct image *image, uint64_t offset, size_t count, size_t size)
{
	void *table = xcalloc(count, size);

	image_read_at(image, offset, table, count * size);
	return table;
}

static void read_sections(struct image *image, const Elf64_Ehdr *header)
{
	void *table = read_table(image, header->e_shoff, header->e_shnum, sizeof(Elf64_Shdr));
	const Elf32_Shdr *narrow = table;
	const Elf64_Shdr *wide = table;

	for (size_t i = 0; i < header->e_shnum; i++) {
		if (is_wide(header) && wide[i].sh_type == SHT_NOTE)
			read_notes(image, wide[i].sh_offset, wide[i].sh_size);
		else if (!is_wide(header) && narrow[i].sh_type == SHT_NOTE)
			read_notes(image, narrow[i].sh_offset, narrow[i].sh_size);
	}
	free(table);
}

static Elf64_Phdr widen_segment(const Elf32_Phdr *part)
{
	return (Elf64_Phdr){ part->p_type,  part->p_flags,  part->p_offset, part->p_vaddr,
			     part->p_paddr, part->p_filesz, part->p_memsz };
}

static void read_segments(struct image *image, const Elf64_Ehdr *header)
{
	void *table = read_table(image, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr));

	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr part = is_wide(header) ? ((const Elf64_Phdr *)table)[i] :
						    widen_segment((const Elf32_Phdr *)table + i);

		if (part.p_type == PT_LOAD)
			vector_push(&image->segments,
				    (struct segment){ part.p_vaddr, part.p_offset, part.p_filesz,
						      part.p_memsz, part.p_flags & PF_X });
		else if (part.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_header = part.p_vaddr;
		else if (part.p_type == PT_NOTE)
			read_notes(image, part.p_offset, part.p_filesz);
	}
	free(table);
}

static bool read_size(struct image *image)
{
	struct stat status;

	if (!fstat(image->fd, &status)) {
		image->size = status.st_size;
		image->size_on_disk = (uint64_t)status.st_blocks * 512;
		return true;
	}

	/* FUSE tells a parser, which is another user, nothing but the bytes. */
	off_t end = lseek(image->fd, 0, SEEK_END);

	image->size = image->size_on_disk = MAX(end, 0);
	return end >= 0;
}

bool image_parse(struct image *image, int fd)
{
	Elf64_Ehdr header;

	*image = (struct image){ .fd = fd };
	/* Files in /proc claim a size of 0, and reading some of them has effects. */
	if (fd < 0 || !read_size(image) || image->size < sizeof(header) ||
	    !read_header(image, &header))
		return false;
	image->abi = abi_of(&header);
	image->entry = header.e_entry;
	/* Sections first: in a debug file the segments' offsets are stale. */
	read_sections(image, &header);
	read_segments(image, &header);
	return image->abi != ABI_NONE;
}

void image_free(struct image *image)
{
	vector_free(&image->segments);
	vector_free(&image->resident);
	*image = (struct image){ .fd = -1 };
}

const struct segment *image_segment_at(const struct image *image, uint64_t address)
{
	vector_for_each(segment, &image->segments)
		if (address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &image->segments) {
		if (offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

size_t image_read(const struct image *image, uint64_t address, void *out, size_t size)
{
	vector_for_each(range, &image->resident) {
		uint64_t at = address - range->address;

		if (at < range->size) {
			size = MIN(size, range->size - at);
			memcpy(out, range->bytes + at, size);
			return size;
		}
	}

	const struct segment *segment = image_segment_at(image, address);
	uint64_t into = segment ? address - segment->address : 0;

	if (!segment || into >= segment->file_size)
		return 0;
	return image_read_at(image, segment->offset + into, out,
			     MIN(size, segment->file_size - into));
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->length && a->length == b->length && !memcmp(a->bytes, b->bytes, a->length);
}

char *build_id_path(const struct build_id *id)
{
	struct buffer path = { 0 };

	buffer_add_text(&path, "/usr/lib/debug/.build-id/");
	for (size_t i = 0; i < id->length; i++)
		buffer_printf(&path, "%02x%s", id->bytes[i], i ? "" : "/");
	buffer_add_text(&path, ".debug");
	return buffer_take(&path);
}

struct build_id kernel_build_id(void)
{
	struct buffer notes = { 0 };
	struct build_id id = { 0 };

	file_read(&notes, 64 * KIB, "/sys/kernel/notes");
	build_id_from_notes(&id, notes.data, notes.length);
	buffer_free(&notes);
	return id;
}
