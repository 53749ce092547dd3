#include "image.h"
#include <endian.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENTS_MAX 256
#define SECTIONS_MAX 8192
#define SECTION_NAMES_MAX MIB
#define NOTES_MAX 1024
#define CHECKSUMMED_MAX (1024 * MIB)
#define COMPRESSED_WITH_ZSTD 2

static size_t read_at(const struct image *image, uint64_t offset, void *out, size_t size)
{
	ssize_t got = pread(image->fd, out, size, (off_t)offset);

	return got < 0 ? 0 : got;
}

/* libelf allocates for every section at once, and the first one can claim billions. */
static bool header_is_modest(const struct image *image)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	const unsigned char *ident = header.wide.e_ident;

	if (read_at(image, 0, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(ident, ELFMAG, SELFMAG) || ident[EI_DATA] != ELFDATA2LSB)
		return false;

	bool wide = ident[EI_CLASS] == ELFCLASS64;
	size_t sections = wide ? header.wide.e_shnum : header.narrow.e_shnum;

	return (wide ? header.wide.e_phnum : header.narrow.e_phnum) <= SEGMENTS_MAX &&
	       sections <= SECTIONS_MAX &&
	       (sections || !(wide ? header.wide.e_shoff : header.narrow.e_shoff));
}

static Elf *begin(const struct image *image, Elf_Cmd command)
{
	GElf_Shdr names;
	size_t index;

	if (!header_is_modest(image))
		return NULL;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(image->fd, command, NULL);

	if (elf && !elf_getshdrstrndx(elf, &index) &&
	    gelf_getshdr(elf_getscn(elf, index), &names) &&
	    (names.sh_size > SECTION_NAMES_MAX || names.sh_flags & SHF_COMPRESSED)) {
		elf_end(elf);
		return NULL;
	}
	return elf;
}

Elf *image_begin(const struct image *image)
{
	return begin(image, ELF_C_READ);
}

Elf *image_begin_mapped(const struct image *image)
{
	return begin(image, ELF_C_READ_MMAP_PRIVATE);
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
				    read_at(image, offset, notes, MIN(size, sizeof(notes))));
}

static enum abi abi_of(const GElf_Ehdr *header)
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

static void read_outline(struct image *image, Elf *elf)
{
	GElf_Ehdr header;
	GElf_Shdr section;
	GElf_Phdr part;

	if (!gelf_getehdr(elf, &header))
		return;
	image->abi = abi_of(&header);
	image->entry = header.e_entry;
	/* Sections first: in a debug file the segments' offsets are stale. */
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
		if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE)
			read_notes(image, section.sh_offset, section.sh_size);
	for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &part); i++) {
		if (part.p_type == PT_LOAD)
			vector_push(&image->segments,
				    (struct segment){ part.p_vaddr, part.p_offset, part.p_filesz,
						      part.p_memsz, part.p_flags & PF_X });
		else if (part.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_header = part.p_vaddr;
		else if (part.p_type == PT_NOTE)
			read_notes(image, part.p_offset, part.p_filesz);
	}
}

bool image_parse(struct image *image, int fd)
{
	struct stat status;

	*image = (struct image){ .fd = fd };
	if (fstat(fd, &status))
		return false;
	image->size = status.st_size;
	image->size_on_disk = (uint64_t)status.st_blocks * 512;

	Elf *elf = image_begin(image);

	if (elf)
		read_outline(image, elf);
	elf_end(elf);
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
	return read_at(image, segment->offset + into, out, MIN(size, segment->file_size - into));
}

const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *section_header_find(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *at = NULL; elf && (at = elf_nextscn(elf, at));)
		if (gelf_getshdr(at, header) && !strcmp(section_name(elf, header), name))
			return at;
	return NULL;
}

Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = section_header_find(elf, name, header);

	return section && header->sh_type != SHT_NOBITS ? section : NULL;
}

uint64_t section_cost(const struct image *image, Elf *elf, const GElf_Shdr *header)
{
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
		char gnu[12]; /* "ZLIB" and a big-endian size */
	} head = { .wide = { 0 } };
	uint64_t size = 0;

	if (header->sh_type == SHT_NOBITS)
		return 0;
	if (header->sh_flags & SHF_COMPRESSED) {
		read_at(image, header->sh_offset, &head, sizeof(head));
		size = gelf_getclass(elf) == ELFCLASS64 ? head.wide.ch_size : head.narrow.ch_size;
	} else if (!strncmp(section_name(elf, header), ".z", 2)) {
		read_at(image, header->sh_offset, &head, sizeof(head));
		memcpy(&size, head.gnu + 4, sizeof(size));
		size = be64toh(size);
	}
	/* Small enough for sums not to wrap. */
	return MIN(MAX(size, header->sh_size), UINT64_C(1) << 48);
}

void section_hide(Elf_Scn *section)
{
	GElf_Shdr header;

	if (gelf_getshdr(section, &header)) {
		header.sh_type = SHT_NOBITS;
		header.sh_name = 0;
		gelf_update_shdr(section, &header);
	}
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

uint32_t image_checksum(const struct image *image)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t block[16 * KIB];
	ssize_t got;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t at = 0; at < CHECKSUMMED_MAX; at += got) {
		got = pread(image->fd, block, sizeof(block), (off_t)at);
		if (got <= 0)
			break;
		for (ssize_t i = 0; i < got; i++)
			crc = crc >> 8 ^ table[(crc ^ block[i]) & 0xff];
	}
	return ~crc;
}

/* libdw hands out strings without checking that they end within their section. */
void sections_terminate_strings(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = strstr(section_name(elf, &header), "debug_");

		if (!name || strstr(name, "_offsets") ||
		    (!strstr(name, "_str") && !strstr(name, "_info")))
			continue;

		const Elf_Data *data = elf_getdata(at, NULL);
		char *last = data && data->d_buf && data->d_size ?
				     (char *)data->d_buf + data->d_size - 1 :
				     NULL;

		if (last && *last)
			*last = '\0';
	}
}

/* libdw passes over a section that it cannot decompress, and leaves it marked as compressed. */
bool sections_need_zstd(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr compression;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		if (header.sh_flags & SHF_COMPRESSED &&
		    !strncmp(section_name(elf, &header), ".debug_", 7) &&
		    gelf_getchdr(at, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD &&
		    elf_compress(at, 0, 0) < 0)
			return true;
	return false;
}
