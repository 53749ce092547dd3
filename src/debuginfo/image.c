#include "image.h"
#include "sandbox/confine.h"
#include <endian.h>
#include <ttop/base/text.h>
#include <unistd.h>

#define SECTION_NAMES_MAX MIB
#define CHECKSUMMED_MAX (1024 * MIB)
#define COMPRESSED_WITH_ZSTD 2

static Elf *begin(const struct image *image, Elf_Cmd command)
{
	GElf_Shdr names;
	size_t index;

	confine_require();
	if (!image_is_modest(image))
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
		image_read_at(image, header->sh_offset, &head, sizeof(head));
		size = gelf_getclass(elf) == ELFCLASS64 ? head.wide.ch_size : head.narrow.ch_size;
	} else if (starts_with(section_name(elf, header), ".z")) {
		image_read_at(image, header->sh_offset, &head, sizeof(head));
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
		    starts_with(section_name(elf, &header), ".debug_") &&
		    gelf_getchdr(at, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD &&
		    elf_compress(at, 0, 0) < 0)
			return true;
	return false;
}
